"""Fitting, pruning and rounding the constants of a law, within a budget."""
