"""Small domains and laws, written on one line."""

from functools import cache
from pathlib import Path

from autoaxiom.language.load import parse_domain
from autoaxiom.language.parser import parse_law
from autoaxiom.verify import verify

EXAMPLES = Path(__file__).parents[2] / "examples"


@cache
def domain_of(text):
    """An example's name, or statements separated by ';'."""
    if text.isidentifier():
        return parse_domain((EXAMPLES / f"{text}.axiom").read_text(encoding="utf-8"))
    return parse_domain("domain test\n" + text.replace(";", "\n"))


def verdict_of(domain, law):
    return verify(domain_of(domain), parse_law(law))
