"""Simulators that are someone else's code: Python files, Gymnasium environments and FMUs."""
