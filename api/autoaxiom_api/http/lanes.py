"""Whose turn it is at the interpreter, among the requests that need the database."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from functools import partial
from typing import ParamSpec, TypeVar, get_args

from anyio import move_on_after
from anyio.to_thread import run_sync

from autoaxiom_api.views import Kind

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")

# How long other work gives way to reads, so that a flood of reads cannot stop it.
YIELD_SECONDS = 0.025


class Lanes:
    """Reads go first. Submissions and event streams wait in lines, and take one thread for each line.

    Threads share the interpreter equally, so without lines a flood of submissions would slow every read.
    """

    def __init__(self) -> None:
        # Each kind has its own line, since checking a large table takes seconds.
        self._lines = {name: asyncio.Lock() for name in (*get_args(Kind), "events")}
        self._reads = 0
        self._no_reads = asyncio.Event()

    async def read(
        self, work: Callable[Arguments, Answer], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Answer:
        self._reads += 1
        self._no_reads.clear()
        try:
            return await run_sync(partial(work, *args, **kwargs))
        finally:
            self._reads -= 1
            if not self._reads:
                self._no_reads.set()

    async def queue(self, line: str, work: Callable[[], Answer]) -> Answer:
        async with self._lines[line]:
            if self._reads:
                with move_on_after(YIELD_SECONDS):
                    await self._no_reads.wait()
            return await run_sync(work)
