"""The program that holds Z3. It answers one line of JSON with another, and imports nothing of ours."""

import json
import os
import queue
import signal
import sys
import threading
from typing import Any

import z3


def _number(value: Any) -> float:
    if z3.is_algebraic_value(value):
        value = value.approx(30)
    exact = value.as_long() if z3.is_int_value(value) else value.as_fraction()
    return float(max(-sys.float_info.max, min(exact, sys.float_info.max)))


def _answers(script: str, cases: list[str], effort: int, tactic: str, seconds: float) -> list[dict[str, Any]]:
    """An answer for the script together with each case, or one for the script alone."""
    # Z3 can overrun its effort limit. This timer counts processor time, and its signal is fatal.
    signal.setitimer(signal.ITIMER_PROF, seconds)
    # A fresh context makes the answers independent of the requests before them.
    context = z3.Context()
    solver = z3.SimpleSolver(context) if tactic == "smt" else z3.Tactic(tactic, context).solver()
    solver.set("rlimit", effort)
    solver.from_string(script)
    answers = [] if cases else [_answer(solver)]
    for case in cases:
        signal.setitimer(signal.ITIMER_PROF, seconds)
        solver.push()
        solver.from_string(f"(assert {case})")
        answers.append(_answer(solver))
        solver.pop()
    return answers


def _answer(solver: Any) -> dict[str, Any]:
    status = str(solver.check())
    model = solver.model() if status == "sat" else {}
    # The model also lists the script's definitions, whose names start with d.
    values = {name: model[key] for key in model if (name := key.name()).startswith("v")}
    return {"status": status, "model": {name: _number(x) for name, x in values.items() if z3.is_arith(x)}}


def _listen(requests: "queue.SimpleQueue[str]") -> None:
    for line in sys.stdin:
        requests.put(line)
    # The pipe closes however the parent ends, and Z3 may be deep in a search.
    os._exit(0)


def main() -> None:
    sys.set_int_max_str_digits(0)
    z3.set_param("memory_max_size", 2048)
    requests: queue.SimpleQueue[str] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    while True:
        request = json.loads(requests.get())
        try:
            answers = _answers(*request)
        except z3.Z3Exception as error:
            answers = [{"status": "overran" if "memory" in str(error) else "error", "error": str(error)}]
        signal.setitimer(signal.ITIMER_PROF, 0)
        print(json.dumps(answers), flush=True)


if __name__ == "__main__":
    main()
