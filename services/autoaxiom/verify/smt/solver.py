"""Z3 in child processes, which start on first use and can be ended. Each serves one thread at a time."""

from __future__ import annotations

import atexit
import contextlib
import json
import os
import selectors
import subprocess
import sys
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from autoaxiom.errors import AutoAxiomError

# Backstops for one question. The effort limit, which repeats exactly, nearly always comes first.
CPU_SECONDS = 3.0
WALL_SECONDS = 120.0


class Answer(NamedTuple):
    status: Literal["sat", "unsat", "unknown", "overran"]
    model: dict[str, float]


class _Child:
    def __init__(self) -> None:
        # Started by file, so that nothing imports the parent's __main__ or this package. In a session
        # of its own, it does not take the Ctrl-C that is meant for the parent.
        program = Path(__file__).with_name("z3_process.py")
        self.process = subprocess.Popen(
            [sys.executable, "-P", str(program)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        )
        assert self.process.stdin and self.process.stdout
        self.questions, self.answers = self.process.stdin, self.process.stdout

    def ask(self, request: bytes) -> bytes:
        """The answer's line, or nothing if the process died or fell silent."""
        reply = b""
        with contextlib.suppress(BrokenPipeError), selectors.DefaultSelector() as selector:
            while request:
                request = request[self.questions.write(request) :]
            selector.register(self.answers, selectors.EVENT_READ)
            while selector.select(WALL_SECONDS) and (chunk := self.answers.read(1 << 16)):
                reply += chunk
                if reply.endswith(b"\n"):
                    return reply
        return b""

    def disown(self) -> None:
        self.questions.close()
        self.answers.close()
        _children.discard(self)

    def end(self) -> None:
        self.process.kill()
        self.process.wait()
        self.disown()


_children: set[_Child] = set()
_idle: list[_Child] = []


def _take() -> _Child:
    with contextlib.suppress(IndexError):
        while (child := _idle.pop()).process.poll() is not None:
            child.end()
        return child
    _children.add(child := _Child())
    return child


class _OverranError(Exception):
    """Raised through the cache, so that an answer that a clock decided is not kept."""


def solve(script: str, effort: int, tactic: str = "smt") -> Answer:
    """Whether SMT-LIB assertions can all hold, within `effort` of Z3's resource units."""
    try:
        return _solve(script, effort, tactic)
    except _OverranError:
        return Answer("overran", {})


@lru_cache(maxsize=256)
def _solve(script: str, effort: int, tactic: str) -> Answer:
    child, reply = _take(), b""
    try:
        reply = child.ask(json.dumps([script, effort, tactic, CPU_SECONDS]).encode() + b"\n")
    finally:
        if reply:
            _idle.append(child)
        else:
            child.end()
    if not reply:
        if child.process.returncode > 0:
            raise AutoAxiomError("Z3's process failed: check that z3-solver is installed for this Python")
        raise _OverranError
    answer = json.loads(reply)
    if answer["status"] == "error":
        raise RuntimeError(f"Z3 refused a script: {answer['error']}")
    return Answer(answer["status"], answer.get("model", {}))


@atexit.register
def shut_down() -> None:
    """End the idle processes. The next question starts a new one."""
    with contextlib.suppress(IndexError):
        while True:
            _idle.pop().end()


def _forget() -> None:
    """A fork must neither talk to its parent's solvers nor keep their pipes open."""
    for child in list(_children):
        child.disown()
    _idle.clear()


os.register_at_fork(after_in_child=_forget)
