"""What is asked of each agent: by our loop, and by the paper's."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple


class Roles(NamedTuple):
    """`constants` says what becomes of a law's numbers."""

    constants: str
    tasks: Mapping[str, str]


_MEND = (
    "The prover did not pass the law below. Change only the part at fault, so that it is defined and keeps "
    "every red line over the whole of every range, and keep its idea."
)

OURS = Roles(
    "A tuner will fit the law's numbers from the values that you give, so choose its structure, with "
    "plausible numbers. Write a set point by its name.",
    {
        "radical": (
            "Work out what holds the best law back, and propose a law of another structure that removes it. "
            "Clamp each control to its range, and keep the red lines."
        ),
        "guardian": _MEND,
        "consensus": (
            "The prover passed neither law below. Give one that it will pass: as strong as the bold one, "
            "and then as short as it can be."
        ),
    },
)

# What the paper's Listings 1 to 3 and its repair step ask for.
PAPERS = Roles(
    "The law is run with its numbers exactly as you give them.",
    {
        "radical": (
            "Redesign the law so that the system does better, by one of the kinds of change. First see how "
            "its symbols act on each other, and use no others. Build coefficients from the params, not "
            "from guessed numbers. Prefer proportional or proportional-integral feedback. Give each rate a "
            "floor above zero, unless it is meant to stop."
        ),
        "guardian": (
            "Look for dangers in the law below: a conflict with a red line, a rate that can stall at zero, "
            "a control that jumps between its limits, a symbol that is not listed, or bad syntax. Smooth a "
            "jump or give it hysteresis. Give a safe version that differs as little as it can."
        ),
        "consensus": (
            "Decide between the two laws below, or combine them. Above all it must be defined everywhere. "
            "If the bold one is safe, prefer it. The result must follow the system's physics, and be no "
            "longer than it needs to be."
        ),
        "repair": _MEND,
    },
)
