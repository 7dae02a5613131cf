"""What a simulator must offer to be driven by a law."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Protocol

from numpy.typing import ArrayLike

if TYPE_CHECKING:
    from autoaxiom.simulate.loop import Loop


class Plant(Protocol):
    """A module or an object. It keeps nothing between calls that could change a result.

    It may also have `STEP_SECONDS`, roughly the CPU time of one step of one seed, which is otherwise
    measured; and `LANES`, the most worlds that it can run side by side.
    """

    def simulate(self, loop: Loop) -> Mapping[str, ArrayLike]:
        """Run one world for each of `loop.seeds`, side by side, and give each metric's value in each.

        At every step the plant hands its sensors to `loop.tick` and applies the controls that come
        back. An unproved law may ask for any finite value, in its range or not.
        """
