"""A plant that runs one world at a time, through `reset(seed)` and `step(controls)`."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, cast

from autoaxiom.errors import InputError
from autoaxiom.language.domain import Domain

if TYPE_CHECKING:
    from autoaxiom.simulate.loop import Loop
    from autoaxiom.simulate.plant import Plant

DONE = "done"


def as_plant(given: Any, domain: Domain) -> Plant:
    """`given` is a module or an object, with either protocol."""
    if hasattr(given, "simulate") and (hasattr(given, "STEP_SECONDS") or not hasattr(given, "step")):
        return cast("Plant", given)
    if hasattr(given, "reset") and hasattr(given, "step"):
        return _OneWorld(given, domain)
    raise InputError(
        f"the plant '{domain.plant}' must define reset(seed) and step(controls), or simulate(loop)"
    )


class _OneWorld:
    # Its state may be in globals, so no two runs can overlap.
    LANES = 1

    def __init__(self, world: Any, domain: Domain) -> None:
        self._world, self._domain = world, domain
        self._metrics = [name for name, metric in domain.metrics.items() if metric is None]
        self._not_sensors = {DONE, *self._metrics} - domain.symbols.keys()
        self._whole = [control.name for control in domain.with_role("control") if control.integer]
        self._takes_params = "params" in inspect.signature(world.reset).parameters
        if hasattr(world, "STEP_SECONDS"):
            self.STEP_SECONDS = world.STEP_SECONDS

    def simulate(self, loop: Loop) -> dict[str, Any]:
        loop.saturates = True
        params = {"params": {name: loop.param(name) for name in self._domain.stated_values}}
        readings = self._checked(
            "reset", self._world.reset(int(loop.seeds[0]), **(params if self._takes_params else {}))
        )
        latest = dict(readings)
        for _ in range(loop.steps):
            controls = loop.tick(
                {name: self._column(name, x) for name, x in readings.items() if name not in self._not_sensors}
            )
            if loop.faulted[0]:
                return dict.fromkeys(self._metrics, float("nan"))
            values = {
                name: (x.astype(int) if name in self._whole else x)[..., 0].tolist()
                for name, x in controls.items()
            }
            latest |= (readings := self._checked("step", self._world.step(values)))
            if readings.get(DONE) or not loop.live[0]:
                break
        return {name: latest[name] for name in self._metrics if name in latest}

    def _column(self, name: str, reading: Any) -> Any:
        """A vector has the shape [element, lane]."""
        symbol = self._domain.symbols.get(name)
        return (
            [[x] for x in reading] if symbol and symbol.length and hasattr(reading, "__iter__") else reading
        )

    def _checked(self, function: str, readings: object) -> Mapping[str, Any]:
        if not isinstance(readings, Mapping):
            raise InputError(
                f"{function} of the plant '{self._domain.plant}' must return a dict of its sensors, "
                f"not {type(readings).__name__} (to end the run, add '{DONE}': True)"
            )
        return readings
