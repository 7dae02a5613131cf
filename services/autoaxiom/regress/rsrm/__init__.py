"""The Reinforcement Symbolic Regression Machine of Xu, Liu and Sun (ICLR 2024)."""

from autoaxiom.regress.rsrm.loop import load_kernels, search
from autoaxiom.regress.rsrm.settings import Settings

__all__ = ["Settings", "load_kernels", "search"]
