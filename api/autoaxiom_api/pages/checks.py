"""What the editor shows of a domain as it is typed, and of a law that has been checked."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from autoaxiom.language.domain import Domain
from autoaxiom.language.printer import show, show_law
from autoaxiom_api.pages.charts import Series, chart
from autoaxiom_api.pages.laws import law_in
from autoaxiom_api.pages.layout import View

if TYPE_CHECKING:
    from autoaxiom.system.regions import Region


def outline_part(domain: Domain | None) -> View:
    """Without a domain, it was too long to read at once."""
    objective = domain and domain.objective and f"{domain.objective.sense} {show(domain.objective.expr)}"
    return View("outline.html", {"domain": domain, "objective": objective})


def check_part(
    domain: Domain | None, law: str | None, proof: Mapping[str, Any], region: Region | None
) -> View:
    law = law or (show_law(domain.law) if domain else None)
    values = law_in(domain, law) | {"proof": proof, "region": region and _region_chart(region)}
    return View("check.html", values)


def _region_chart(region: Region) -> Markup:
    """Hatched: one upright stroke for each stretch in which the invariant holds."""
    (left, right), (bottom, top) = region.ranges
    across = [value for x, _, _ in region.stretches for value in (x, x, None)]
    up = [value for _, low, high in region.stretches for value in (low, high, None)]
    series = [
        Series("the start", region.start[:1], region.start[1:], "dots", colour=1),
        Series("the invariant holds", across, up, colour=2),
        Series(
            "", [left, right, right, left, left], [bottom, bottom, top, top, bottom], "dashes", colour="grey"
        ),
    ]
    held = ", ".join(f"{name} = {value:g}" for name, value in region.held.items())
    return chart(series, title=region.names[1] + f", with {held}" * bool(held), x_label=region.names[0])
