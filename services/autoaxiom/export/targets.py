"""What a law or a fitted formula can be exported to.

The commands, the routes and the library share this table.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from autoaxiom.errors import InputError


class Target(NamedTuple):
    about: str
    suffix: str
    takes_formulas: bool = False


TARGETS = {
    "python": Target("a function that needs only math", ".py", takes_formulas=True),
    "c": Target("a C99 function", ".c", takes_formulas=True),
    "latex": Target("equations for amsmath", ".tex", takes_formulas=True),
    "sympy": Target("text for sympy.sympify", ".sympy", takes_formulas=True),
    "promql": Target("a query, for a law without memory", ".promql"),
    "smtlib": Target("the proof, for another solver", ".smt2"),
    "axiom": Target("the domain with this as its starting law", ".axiom"),
    "json": Target("the same in the JSON form", ".json"),
    "vocabulary": Target("the domain's symbols and red lines", ".vocabulary.json"),
}
FORMULA_TARGETS = {name: target for name, target in TARGETS.items() if target.takes_formulas}


def check_target(to: str, *, formula: bool = False, single: bool = False, has_queries: bool = False) -> None:
    if to not in TARGETS:
        raise InputError(
            f"cannot export to '{to}'; the formats are {', '.join(FORMULA_TARGETS if formula else TARGETS)}"
        )
    if formula and to not in FORMULA_TARGETS:
        raise InputError(
            f"a fitted formula has no proof and no domain: choose from {', '.join(FORMULA_TARGETS)}"
        )
    if single and (formula or to != "c"):
        raise InputError("single precision is for a law that is exported to c")
    if has_queries and to != "promql":
        raise InputError("queries are for a law that is exported to promql")


def queries_in(assignments: Iterable[str]) -> dict[str, str]:
    """From texts such as `load=sum(rate(requests_total[1m]))`."""
    queries = {}
    for assignment in assignments:
        sensor, sign, query = (part.strip() for part in assignment.partition("="))
        if not sign or sensor in queries:
            raise InputError(f"a query is given as SENSOR=QUERY, once for each sensor, not as '{assignment}'")
        queries[sensor] = query
    return queries
