"""An outside plant has a process of its own, so that one which hangs or crashes can be ended and named."""

from __future__ import annotations

import pickle
import re
import signal
import subprocess
import sys
import tempfile
import threading
import weakref
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import IO, Any, cast

from numpy.typing import ArrayLike

from autoaxiom.caching import Cache
from autoaxiom.errors import InputError
from autoaxiom.language.domain import Domain, Law
from autoaxiom.plants import watchdog
from autoaxiom.plants.grants import granted_target
from autoaxiom.runtime.machine import Floats
from autoaxiom.simulate.plant import Plant
from autoaxiom.simulate.scoring import Scores
from autoaxiom.simulate.simulator import Simulator

_HOST_BYTES = 200 * 2**20
_MOST_HOSTS = 3
_FRAME = re.compile(r'File "(.*)", line (\d+) in (.*)')


class HostedSimulator(Simulator):
    """Hands each run to the same simulator in the plant's process."""

    def __init__(self, domain: Domain, *, robust: bool) -> None:
        self._target = granted_target(domain)
        super().__init__(domain, cast(Plant, self), robust=robust)
        self._setup = pickle.dumps((domain, robust))

    @cached_property
    def cost(self) -> float:
        return cast(float, self._ask("cost"))

    @cached_property
    def notes(self) -> list[str]:
        return cast(list[str], self._ask("notes"))

    @cached_property
    def is_measured(self) -> bool:
        return cast(bool, self._ask("is_measured"))

    def scores(
        self, law: Law, settings: Mapping[str, ArrayLike], seeds: Sequence[int], runs_ahead: int = 0
    ) -> Scores:
        return cast(Scores, self._ask("scores", law, settings, seeds))

    def trace(self, law: Law, seeds: Sequence[int]) -> dict[str, Floats]:
        return cast(dict[str, Floats], self._ask("trace", law, seeds))

    def _ask(self, name: str, *arguments: Any) -> Any:
        # A file that was edited since is loaded again.
        edited = Path(self._target).stat().st_mtime_ns if Path(self._target).is_file() else None
        host = _hosts.get(
            (self._setup, edited), lambda: _Host(self.domain, self._setup), lambda _: _HOST_BYTES
        )
        return host.ask(name, arguments)


class _Host:
    """The process starts when it is first needed, and again after any failure."""

    def __init__(self, domain: Domain, setup: bytes) -> None:
        self._plant, self._target, self._setup = domain.plant, granted_target(domain), setup
        self._lock = threading.Lock()
        self._running: tuple[subprocess.Popen[bytes], IO[bytes], weakref.finalize[Any, Any]] | None = None

    def ask(self, name: str, arguments: tuple[Any, ...]) -> Any:
        with self._lock:
            opening = b"" if self._running else self._setup
            process, record, stop = self._running = self._running or self._start()
            assert process.stdin and process.stdout
            is_sound = False
            try:
                process.stdin.write(opening + pickle.dumps((name, arguments)))
                process.stdin.flush()
                answer, error = pickle.load(process.stdout)
                if error is not None:
                    raise error
                is_sound = True
                return answer
            except (EOFError, BrokenPipeError):
                raise InputError(self._cause_of_death(process.wait(), record)) from None
            finally:
                if not is_sound:
                    self._running = None
                    stop()

    def _start(self) -> tuple[subprocess.Popen[bytes], IO[bytes], weakref.finalize[Any, Any]]:
        watchdog.patience()
        record = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the process)
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.host", str(record.fileno())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pass_fds=[record.fileno()],
            start_new_session=True,  # Ctrl-C is for this process to handle
        )
        return process, record, weakref.finalize(self, _stop, process, record)

    def _cause_of_death(self, status: int, record: IO[bytes]) -> str:
        record.seek(0)
        dump = record.read().decode(errors="replace")
        frames = _FRAME.findall(dump)
        file, line, function = next(
            (f for f in frames if f[0] == self._target), frames[0] if frames else ("",) * 3
        )
        where = f", at {Path(file).name}:{line} in {function}" if file else ""
        if dump.startswith("Timeout"):
            return (
                f"the plant {self._plant} hung: it made no progress for {watchdog.patience():g} s{where} "
                f"(if it is only slow, raise {watchdog.VARIABLE})"
            )
        how = (
            f"crashed with {signal.Signals(-status).name}"
            if status < 0
            else f"ended its process with status {status}"
        )
        return f"the plant {self._plant} {how}{where}"


def _stop(process: subprocess.Popen[bytes], record: IO[bytes]) -> None:
    """An idle host ends by itself once its input closes, and first removes its temporary files."""
    with suppress(BrokenPipeError, subprocess.TimeoutExpired), record:
        process.communicate(timeout=0.5)
    process.kill()
    process.wait()


_hosts: Cache[_Host] = Cache(_MOST_HOSTS * _HOST_BYTES)
