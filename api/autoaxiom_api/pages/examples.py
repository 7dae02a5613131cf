"""The example domains and logs that are installed with the package."""

from __future__ import annotations

from functools import cache
from importlib.resources import files
from itertools import takewhile

from autoaxiom_api.errors import NotFoundError

# What an empty editor starts with.
FIRST_DOMAIN = """domain tank
state level = 5 in 0..10
control valve in 0..1
valve = 0.5
inflow ~ uniform(0, 1)
next level = clamp(level + inflow - valve, 0, 10)
simulate 200 steps of 1
metric miss = average(abs(level - 5))
minimize miss
"""


@cache
def _contents() -> dict[str, bytes]:
    found = (file for file in files("autoaxiom_examples").iterdir() if file.name.endswith((".axiom", ".csv")))
    return {file.name: file.read_bytes() for file in sorted(found, key=lambda file: file.name)}


def content(name: str) -> bytes:
    if name not in _contents():
        raise NotFoundError(f"there is no example {name[:80]!r}")
    return _contents()[name]


def domains() -> dict[str, str]:
    """By name, the comment that each opens with."""
    return {
        name.removesuffix(".axiom"): _opening(text.decode())
        for name, text in _contents().items()
        if name.endswith(".axiom")
    }


def _opening(source: str) -> str:
    return " ".join(
        line.lstrip("# ") for line in takewhile(lambda line: line[:1] == "#", source.splitlines())
    )
