"""Laws and formulas as Python, C, LaTeX and SymPy."""

from autoaxiom.export.sources import FORMATS, export_formula, export_law
from autoaxiom.export.symbolic import sympy_law, sympy_memory, sympy_text, to_sympy
from autoaxiom.export.tex import latex

__all__ = [
    "FORMATS",
    "export_formula",
    "export_law",
    "latex",
    "sympy_law",
    "sympy_memory",
    "sympy_text",
    "to_sympy",
]
