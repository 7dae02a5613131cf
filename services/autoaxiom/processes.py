"""Pure tasks on this machine's cores, without Ray.

The caller works through the tasks itself, and each further process joins in once it has started. So a short
job never waits for a start-up, and a script needs no `__main__` guard, as `multiprocessing` would.
"""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, Self, TypeVar

from autoaxiom.errors import InputError

Job = TypeVar("Job")
Answer = TypeVar("Answer")

# These start at once, beside the caller's own imports. Any more wait until a batch is wide enough for them.
_EARLY_STARTS = 3
_ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"), "1")
_NO_ANSWER = object()


def usable_cores() -> int:
    """Within this process's affinity and its container's quota."""
    from joblib import cpu_count

    return int(cpu_count())


class Processes:
    """A runner with `workers` processes, this one included. None is one for each core.

    Each new process first calls `warm_up`. They all end with the `with` block, or with the program.
    """

    def __init__(self, workers: int | None = None, warm_up: Callable[[], object] = object) -> None:
        if workers is not None and workers < 1:
            raise InputError(f"workers must be at least 1, not {workers}")
        self.workers, self._warm_up = workers or usable_cores(), warm_up
        self._waiting: SimpleQueue[tuple[Future[Any], bytes] | None] = SimpleQueue()
        self._children: list[subprocess.Popen[bytes]] = []
        self._starting = threading.Lock()

    def map(
        self,
        task: Callable[[Job], Answer],
        jobs: Sequence[Job],
        until: Callable[[Answer], bool] | None = None,
    ) -> list[Answer]:
        """The answers in the jobs' order, up to the first that satisfies `until`."""
        self._start(len(jobs) - 1)
        futures: list[Future[Any]] = [Future() for _ in jobs]
        done_here: dict[int, Answer] = {}
        try:
            for future, job in zip(futures[1:], jobs[1:], strict=True) if self._children else ():
                self._waiting.put((future, pickle.dumps((task, job))))
            for index, future in enumerate(futures):
                if future.cancel():  # no child has taken it
                    done_here[index] = task(jobs[index])
                    if until and until(done_here[index]):
                        break
        finally:
            for future in futures:
                future.cancel()
        answers: list[Answer] = []
        for index, future in enumerate(futures):
            answer = done_here[index] if index in done_here else future.result()
            # What failed in a child is done again here, where an error has its traceback.
            answers.append(task(jobs[index]) if answer is _NO_ANSWER else answer)
            if until and until(answers[-1]):
                break
        return answers

    def checkpoint(self) -> None:
        """Only Ctrl-C stops a run in this process."""

    def close(self) -> None:
        for child in self._children:
            child.kill()
            self._waiting.put(None)
        for child in self._children:
            child.wait()
        self._waiting, self._children = SimpleQueue(), []

    def __enter__(self) -> Self:
        self._start(_EARLY_STARTS)
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        """A task that holds its runner gets one that works alone."""
        return Processes, (1,)

    def _start(self, wanted: int) -> None:
        with self._starting:  # several threads may call `map`
            while len(self._children) < min(wanted, self.workers - 1):
                child = subprocess.Popen(
                    [sys.executable, "-P", "-m", __name__],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env=os.environ
                    | _ONE_THREAD
                    | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
                    start_new_session=True,  # Ctrl-C is for this process to handle
                )
                self._children.append(child)
                threading.Thread(
                    target=_feed, args=(child, self._warm_up, self._waiting), daemon=True
                ).start()


def _feed(
    child: subprocess.Popen[bytes],
    warm_up: Callable[[], object],
    waiting: SimpleQueue[tuple[Future[Any], bytes] | None],
) -> None:
    """Hand one child a task whenever it is free, for as long as it lives."""

    def ask(call: bytes) -> Any:
        assert child.stdin and child.stdout
        pickle.dump(call, child.stdin)
        child.stdin.flush()
        reply = pickle.load(child.stdout)
        return pickle.loads(reply) if reply else _NO_ANSWER

    with suppress(EOFError, OSError, pickle.UnpicklingError), child:
        ask(pickle.dumps((_called, warm_up)))
        for future, call in iter(waiting.get, None):
            if future.set_running_or_notify_cancel():
                answer = _NO_ANSWER
                try:
                    answer = ask(call)
                finally:
                    future.set_result(answer)


def _called(function: Callable[[], object]) -> None:
    function()


def _serve() -> None:
    """A child's life, which ends when its parent's does."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a task prints must not pass for its answer
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        while True:
            call, reply = pickle.load(sys.stdin.buffer), b""
            with suppress(Exception):  # the parent meets it again
                task, job = pickle.loads(call)
                reply = pickle.dumps(task(job))
            pickle.dump(reply, replies)
            replies.flush()


if __name__ == "__main__":
    _serve()
