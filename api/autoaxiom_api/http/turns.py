"""Whose turn it is at the interpreter, among the requests that need the database."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import ParamSpec, TypeVar, get_args

from anyio import CancelScope, CapacityLimiter, current_time, move_on_after
from anyio.to_thread import run_sync

from autoaxiom_api.errors import UnavailableError
from autoaxiom_api.views import Kind

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")

# How long other work gives way to reads, so that a flood of reads cannot stop it.
YIELD_SECONDS = 0.025
# Under the 10 s that Prometheus gives a scrape.
PROBE_SECONDS = 4


class Turns:
    """Reads go first. Submissions and event streams wait in lines, and take one thread for each line.

    Threads share the interpreter equally, so without lines a flood of submissions would slow every read.
    """

    def __init__(self) -> None:
        # Each kind has its own line, and so have the submissions that may take a second to check.
        names = (*get_args(Kind), "large", "uploads", "events")
        self._lines = {name: (asyncio.Lock(), CapacityLimiter(1)) for name in names}
        self._probes = CapacityLimiter(4)
        self._reads = 0
        self._no_reads = asyncio.Event()

    async def read(
        self, work: Callable[Arguments, Answer], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Answer:
        with self._reading():
            return await run_sync(partial(work, *args, **kwargs))

    async def probe(self, work: Callable[[], Answer]) -> Answer:
        """A read for monitoring, which must answer even when the database hangs and holds every other."""
        with self._reading(), move_on_after(PROBE_SECONDS):
            return await run_sync(work, limiter=self._probes, abandon_on_cancel=True)
        raise UnavailableError(f"the database did not answer in {PROBE_SECONDS} s")

    async def queue(self, line: str, work: Callable[[], Answer]) -> Answer:
        # Counted from arrival, or the waits of a whole line would add up.
        patience = current_time() + YIELD_SECONDS
        turn, thread = self._lines[line]
        async with turn:
            if self._reads:
                with CancelScope(deadline=patience):
                    await self._no_reads.wait()
            return await run_sync(work, limiter=thread)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        self._reads += 1
        self._no_reads.clear()
        try:
            yield
        finally:
            self._reads -= 1
            if not self._reads:
                self._no_reads.set()
