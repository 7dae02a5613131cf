"""Laws and formulas as source text."""

from autoaxiom.export.sources import export_formula, export_in_floats, export_law
from autoaxiom.export.symbolic import sympy_law, sympy_memory, sympy_text, to_sympy
from autoaxiom.export.tex import latex

__all__ = [
    "export_formula",
    "export_in_floats",
    "export_law",
    "latex",
    "sympy_law",
    "sympy_memory",
    "sympy_text",
    "to_sympy",
]
