"""Z3 in child processes, which start on first use and can be ended. Each serves one thread at a time."""

from __future__ import annotations

import atexit
import contextlib
import json
import os
import selectors
import signal
import subprocess
import sys
from pathlib import Path
from typing import Literal, NamedTuple

from autoaxiom.caching import cached
from autoaxiom.errors import AutoAxiomError

# Backstops for one question. The effort limit, which repeats exactly, nearly always comes first.
CPU_SECONDS = 3.0
WALL_SECONDS = 120.0
# A process that is killed from outside says nothing about the question, so another one is asked.
ATTEMPTS = 4
# Its own timer, and the crashes that the same question would repeat.
_OWN_SIGNALS = (signal.SIGPROF, signal.SIGSEGV, signal.SIGABRT)
_CACHE_BYTES = 8 * 2**20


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
        """The answer's line, or nothing if the process died."""
        reply = b""
        with contextlib.suppress(BrokenPipeError), selectors.DefaultSelector() as selector:
            while request:
                request = request[self.questions.write(request) :]
            selector.register(self.answers, selectors.EVENT_READ)
            while not reply.endswith(b"\n"):
                if not selector.select(WALL_SECONDS):
                    raise _OverranError
                if not (chunk := self.answers.read(1 << 16)):
                    return b""
                reply += chunk
        return reply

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
    return solve_each(script, (), effort, tactic)[0]


def solve_each(script: str, cases: tuple[str, ...], effort: int, tactic: str = "smt") -> list[Answer]:
    """The same, for the script together with each one of some further conditions."""
    try:
        return _solve(script, cases, effort, tactic)
    except _OverranError:
        return [Answer("overran", {})] * max(len(cases), 1)


@cached(_CACHE_BYTES, len)
def _solve(script: str, cases: tuple[str, ...], effort: int, tactic: str) -> list[Answer]:
    answers = json.loads(_ask(json.dumps([script, cases, effort, tactic, CPU_SECONDS]).encode() + b"\n"))
    if answers[0]["status"] == "error":
        raise RuntimeError(f"Z3 refused a script: {answers[0]['error']}")
    if answers[0]["status"] == "overran":
        raise _OverranError
    return [Answer(answer["status"], answer["model"]) for answer in answers]


def _ask(request: bytes) -> bytes:
    for _ in range(ATTEMPTS):
        child, reply = _take(), b""
        try:
            reply = child.ask(request)
        finally:
            if reply:
                _idle.append(child)
            else:
                child.end()
        if reply:
            return reply
        if child.process.returncode > 0:
            raise AutoAxiomError("Z3's process failed: check that z3-solver is installed for this Python")
        if -child.process.returncode in _OWN_SIGNALS:
            raise _OverranError
    raise AutoAxiomError(
        f"Z3's process was killed {ATTEMPTS} times in a row: is the machine short of memory?"
    )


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
