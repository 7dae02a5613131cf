"""The `autoaxiom` command."""

from autoaxiom_api.cli.app import main

__all__ = ["main"]
