"""What every page shares: escaping, the style sheet, and a policy that lets nothing else load or run."""

from __future__ import annotations

import base64
import hashlib
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from autoaxiom_api.pages.terms import terms_in
from autoaxiom_api.registry import KINDS
from autoaxiom_api.text import baseline_sra, duration, estimate, nodes, number, plain, r_squared

_PACKAGE = "autoaxiom_api.pages"
_STYLE = files(_PACKAGE).joinpath("style.css").read_text("utf-8")
# One module, in this order: a file uses what those before it define.
_SCRIPT = "\n".join(
    files(_PACKAGE).joinpath("scripts", f"{name}.js").read_text("utf-8")
    for name in ("requests", "live", "forms", "editor", "export")
)


class View(NamedTuple):
    """A page that is ready to be drawn."""

    template: str
    values: dict[str, Any]


def _allow(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


_CLOSED = f"default-src 'none'; base-uri 'none'; img-src data:; style-src {_allow(_STYLE)}"
FILE_POLICY = f"{_CLOSED}; form-action 'none'"
_SERVED_POLICY = f"{_CLOSED}; form-action 'self'; script-src {_allow(_SCRIPT)}; connect-src 'self'"
SERVED_HEADERS = {"Content-Security-Policy": _SERVED_POLICY, "Cache-Control": "no-store"}


def _shown(value: object) -> object:
    if value is None:
        return "–"
    # A file from Windows keeps its line breaks.
    return value if isinstance(value, Markup) else plain(str(value).replace("\r\n", "\n"))


@cache
def templates(package: str = _PACKAGE) -> Environment:
    """The templates in a package's `templates` folder. They can extend `base.html`."""
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader(_PACKAGE)]),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": number,
        "estimate": estimate,
        "r_squared": r_squared,
        "duration": duration,
        "nodes": nodes,
        "baseline_sra": baseline_sra,
        "count": "{:,}".format,
        "percent": lambda share: None if share is None else f"{share:.0%}",
    }
    environment.globals |= {
        "style": Markup(_STYLE),
        "script": Markup(_SCRIPT),
        "file_policy": FILE_POLICY,
        "served": False,
        "kinds": KINDS,
        "terms_in": terms_in,
    }
    return environment


def render(template: str, /, **values: object) -> Markup:
    return Markup(templates().get_template(template).render(values))
