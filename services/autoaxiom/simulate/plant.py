"""What a simulator must offer to be driven by a law."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Protocol

from numpy.typing import ArrayLike

if TYPE_CHECKING:
    from autoaxiom.simulate.loop import Loop


class Plant(Protocol):
    """A module or an object. It keeps nothing between calls that could change a result."""

    # Roughly the CPU seconds that one step of one seed takes. It sizes budgets, so it is a constant.
    STEP_SECONDS: float

    def simulate(self, loop: Loop) -> Mapping[str, ArrayLike]:
        """Run one world for each of `loop.seeds`, side by side, and give each metric's value in each.

        At every step the plant hands its sensors to `loop.tick` and applies the controls that come
        back. An unproved law may ask for any finite value, in its range or not.
        """
