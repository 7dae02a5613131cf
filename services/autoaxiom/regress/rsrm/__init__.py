"""The Reinforcement Symbolic Regression Machine of Xu, Liu and Sun (ICLR 2024)."""

from autoaxiom.regress.rsrm.hyperparameters import Hyperparameters
from autoaxiom.regress.rsrm.loop import load_kernels, meter_for, search

__all__ = ["Hyperparameters", "load_kernels", "meter_for", "search"]
