"""A loaded domain and the questions that can be asked of it: the face that notebooks and commands share."""

from autoaxiom.system.system import System, load, parse

__all__ = ["System", "load", "parse"]
