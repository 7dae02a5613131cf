"""The program that holds an outside plant. It answers one pickled request with another."""

from __future__ import annotations

import os
import pickle
import sys
import tempfile
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from autoaxiom.errors import AutoAxiomError, InputError
from autoaxiom.language.domain import Domain
from autoaxiom.plants.grants import granted_target
from autoaxiom.plants.watchdog import Watchdog
from autoaxiom.simulate.loop import Loop
from autoaxiom.simulate.plant import Plant
from autoaxiom.simulate.probing import probe
from autoaxiom.simulate.simulator import Simulator

# Imports can be slow, and the first run after an installation compiles the kernels.
_STARTING_SECONDS = 120.0


class _Watched(Simulator):
    def __init__(self, domain: Domain, plant: Plant, beat: Callable[..., None], *, robust: bool) -> None:
        super().__init__(domain, plant, robust=robust)
        self._beat, self._is_warm = beat, False
        self.loop: Loop | None = None

    @cached_property
    def notes(self) -> list[str]:
        assert self.domain.outside is not None
        is_idle = self.domain.outside.kind != "fmu" and not self.probed.varies
        return [
            f"The plant {self.domain.plant} ran alike on two seeds. If it has chance in it, draw that from "
            "the seed."
        ] * is_idle

    def _drive(self, loop: Loop) -> Mapping[str, ArrayLike]:
        self.loop, loop.on_step, loop.saturates = loop, self._beat, True
        if not self._is_warm:
            loop.warm_up()
            self._is_warm = True
        self._beat()
        return super()._drive(loop)


def _opened(domain: Domain, robust: bool, watchdog: Watchdog, scratch: Path) -> _Watched:
    assert domain.outside is not None
    adapter = import_module(f"{__package__}.{_ADAPTERS[domain.outside.kind]}")
    plant = adapter.open_plant(granted_target(domain), domain, scratch)
    return _Watched(domain, plant, watchdog.beat, robust=robust)


_ADAPTERS = {"python": "scripts", "gymnasium": "environments", "fmu": "fmus"}


def _blamed(error: BaseException, domain: Domain, loop: Loop | None) -> InputError:
    """The innermost frame of the plant's own file says most, and else the innermost of all."""
    frames = traceback.extract_tb(error.__traceback__)
    frame = next((f for f in reversed(frames) if f.filename == granted_target(domain)), frames[-1])
    # SimPy raises a copy of the error that a process met.
    if error.__cause__ and type(error.__cause__) is type(error):
        return _blamed(error.__cause__, domain, loop)
    where = (
        ""
        if isinstance(error, SyntaxError)
        else f" at {Path(frame.filename).name}:{frame.lineno} in {frame.name}"
    )
    if loop is not None:
        where += (
            f", on seed {loop.seeds[0]}" * (len(set(loop.seeds.tolist())) == 1) + f" after {loop.step} steps"
        )
    return InputError(f"the plant {domain.plant} raised {type(error).__name__}{where}: {error}")


def main() -> None:
    # What the plant prints goes to standard error, and it reads nothing of ours.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    watchdog, simulator = Watchdog(int(sys.argv[1])), None
    domain, robust = pickle.load(requests)
    with tempfile.TemporaryDirectory(prefix="autoaxiom-plant-") as scratch:
        while requests.peek(1):
            name, arguments = pickle.load(requests)
            reply: tuple[Any, AutoAxiomError | None]
            try:
                watchdog.beat(0 if simulator else _STARTING_SECONDS)
                if simulator is None:
                    simulator = _opened(domain, robust, watchdog, Path(scratch))
                    simulator.probed = probe(simulator)
                asked = getattr(simulator, name)
                reply = asked(*arguments) if arguments else asked, None
            except AutoAxiomError as error:
                reply = None, error
            except (Exception, SystemExit) as error:  # noqa: BLE001 (someone else's code may raise anything)
                reply = None, _blamed(error, domain, simulator.loop if simulator else None)
            watchdog.rest()
            pickle.dump(reply, answers)
            answers.flush()


if __name__ == "__main__":
    with suppress(BrokenPipeError):  # whoever asked has gone
        main()
