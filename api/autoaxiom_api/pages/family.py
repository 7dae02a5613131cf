"""The family tree of an evolution, after the paper's Figure 3."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import pairwise

from markupsafe import Markup

from autoaxiom_api.genealogy import Genealogy
from autoaxiom_api.pages.charts import Series, Values, chart
from autoaxiom_api.views import Axiom

MAX_LAWS = 600
_FINDERS = {None: "the laws it began with", "search": "found by the search", "llm": "found by the model"}
# Scores that span more than this factor are drawn on a logarithmic scale.
_WIDE = 20


def family_tree(family: Genealogy, key: str | None) -> Markup:
    """Each scored law at its round, joined to the one that it came from. `key` is the result's."""
    scored = [axiom for axiom in family.axioms.values() if _score(axiom) is not None][-MAX_LAWS:]
    line = [axiom for axiom in family.ancestry(key) if _score(axiom) is not None]
    descents = [(parent, axiom) for axiom in scored if (parent := family.scored_parent(axiom))]
    found: dict[str | None, list[Axiom]] = {}
    for axiom in scored:
        found.setdefault(family.finder(axiom), []).append(axiom)
    # The first release did not record proposers.
    names = _FINDERS if len(found) > 1 else {}
    series = [
        Series(names.get(finder, finder or "laws"), *_places(family, laws), "dots", colour=place + 1)
        for place, (finder, laws) in enumerate(found.items())
    ]
    series += [
        Series("the line to the result", *_edges(family, pairwise(line)), colour=0),
        Series("other descents", *_edges(family, descents), colour="grey"),
    ]
    scores = [score for axiom in scored if (score := _score(axiom)) is not None]
    is_wide = bool(scores) and 0 < _WIDE * min(scores) < max(scores)
    return chart(
        series, title="Family tree: the objective of each scored law", x_label="round", log_y=is_wide
    )


def _score(axiom: Axiom) -> float | None:
    return axiom.objective.mean if axiom.objective else None


def _places(family: Genealogy, axioms: Sequence[Axiom | None]) -> tuple[Values, Values]:
    """None leaves a gap in a line."""
    return [family.born(a) if a else None for a in axioms], [_score(a) if a else None for a in axioms]


def _edges(family: Genealogy, pairs: Iterable[tuple[Axiom, Axiom]]) -> tuple[Values, Values]:
    return _places(family, [end for pair in pairs for end in (*pair, None)])
