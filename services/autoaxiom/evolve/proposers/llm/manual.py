"""The language as a model is told it. The functions come from the language's own tables."""

from __future__ import annotations

from autoaxiom.language.forms import FORMS
from autoaxiom.language.operators import CONSTANTS, FUNCTIONS, OPERATORS
from autoaxiom.language.parser import parse_law

# The paper's ten kinds of change.
OPERATOR_MEANINGS = {
    "OP_RECAST": "read a signal on another scale, such as its root or logarithm",
    "OP_MAP": "pass a part through a curve",
    "OP_TRANSFORM": "add a term or a factor",
    "OP_REDUCE": "drop what does little",
    "OP_SUBSTITUTE": "put another shape in a part's place",
    "OP_EQUIV": "borrow from a law that solves a like problem",
    "OP_PROMOTE": "let a constant follow a signal",
    "OP_BOUNDARY": "add or move a limit or a threshold",
    "OP_DYNAMICS": "add memory or more feedback",
    "OP_STATISTICAL": "use a mean, a spread or a smooth switch",
}
_SIZED = "y = 2 * x + 1"


def essentials(max_size: int) -> list[str]:
    symbols = [name for name in OPERATORS if name not in (*FUNCTIONS, "neg", "if")]
    return [
        "A law is statements, with `;` between them, that set every control at each step. It may name a "
        "local, as in `e = a - b`. It may remember, in states of its own with new names, such as an "
        "integrator or a filter: `state i = 0; next i = clamp(i + 0.1 * e, -9, 9)`.",
        f"Formulas use {' '.join(symbols)}, {', '.join(CONSTANTS)}, if(c, a, b), {', '.join(FUNCTIONS)}.",
        f"Its size, at most {max_size}, counts each number, name and operator in its formulas and initial "
        f"values: `{_SIZED}` has {parse_law(_SIZED).size}.",
    ]


def functions() -> list[str]:
    """What the essentials leave unsaid, the most useful first."""
    scalar = [
        operator.about if operator.about.startswith(f"{name}(") else f"{name}: {operator.about}"
        for name, operator in OPERATORS.items()
        if operator.about
    ]
    vectors = "vectors work element by element; [a, b] is one, v[i] an element, and A @ v a matrix product"
    forms = [form.about for name, form in FORMS.items() if form.about and name not in OPERATORS]
    return [f"- {line}" for line in (*scalar, vectors, *forms)]


def kinds_of_change() -> list[str]:
    return [f"- {name}: {meaning}" for name, meaning in OPERATOR_MEANINGS.items()]
