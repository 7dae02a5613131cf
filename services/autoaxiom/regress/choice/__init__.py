"""Choosing among formulas, wherever they came from: by evidence under one noise model, and by proof."""
