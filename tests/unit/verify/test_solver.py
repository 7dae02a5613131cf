"""Z3's process: limited, ended when it overruns, and never outliving its parent."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from autoaxiom.errors import AutoAxiomError
from autoaxiom.verify.smt import solver
from tests.support.proving import verdict_of

# Thirteen pigeons in twelve holes, which takes Z3 far longer than any test waits.
PIGEONS = "".join(f"(declare-const p{i} Int)(assert (<= 1 p{i} 12))" for i in range(13)) + "".join(
    f"(assert (or (< p{i} p{j}) (> p{i} p{j})))" for i in range(13) for j in range(i)
)


def test_the_effort_limit_gives_unknown():
    assert solver.solve(PIGEONS, 10_000).status == "unknown"


@pytest.mark.parametrize("clock", ["CPU_SECONDS", "WALL_SECONDS"])
def test_a_solver_that_overruns_is_ended_and_replaced(monkeypatch, clock):
    solver.shut_down()
    with monkeypatch.context() as patch:
        patch.setattr(solver, clock, 0.05)
        assert solver.solve(PIGEONS, 0).status == "overran"
    assert not [
        child for child in psutil.Process().children() if "z3_process.py" in " ".join(child.cmdline())
    ]
    script = f"(declare-const v0 Real)(assert (= (* 2 v0) 1)) ; {clock}"
    assert solver.solve(script, 10_000) == ("sat", {"v0": 0.5})


def test_an_overrun_makes_the_verdict_unknown(monkeypatch):
    monkeypatch.setattr(solver, "WALL_SECONDS", 0)
    solver.shut_down()
    verdict = verdict_of("state x = 1 in 0..7; control u in 0..12.25", "u = x * (7 - x)")
    assert (verdict.status, verdict.overran) == ("unknown", True)


def kill_solvers(monkeypatch, times):
    ask, kills = solver._Child.ask, iter(range(times))

    def ask_the_killed(child, request):
        if next(kills, None) is not None:
            child.process.kill()
        return ask(child, request)

    monkeypatch.setattr(solver._Child, "ask", ask_the_killed)
    return kills


def test_a_killed_solver_is_replaced_and_changes_no_verdict(monkeypatch):
    kills = kill_solvers(monkeypatch, 2)
    verdict = verdict_of("state x = 1 in 0..9; control u in 0..20.25", "u = x * (9 - x)")
    assert (verdict.status, verdict.overran, list(kills)) == ("proved", False, [])


def test_a_solver_that_is_always_killed_gives_an_error_and_no_verdict(monkeypatch):
    kill_solvers(monkeypatch, solver.ATTEMPTS)
    with pytest.raises(AutoAxiomError, match="killed 4 times"):
        solver.solve("(declare-const v0 Real) ; doomed", 10_000)


def test_threads_get_their_own_answers():
    def ask(n):
        return solver.solve(f"(declare-const v0 Real)(assert (= v0 {n}))", 10_000).model["v0"]

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(ask, range(20))) == list(range(20))


def test_the_solver_starts_late_leaves_main_alone_and_dies_with_its_parent(tmp_path):
    script = tmp_path / "parent.py"
    script.write_text(
        "import psutil, threading, time\n"
        "from autoaxiom.verify.smt import solver\n"
        "print(len(psutil.Process().children()), flush=True)\n"
        "solver.CPU_SECONDS = 300\n"
        "solver.solve('', 1000)\n"
        f"threading.Thread(target=solver.solve, args=({PIGEONS!r}, 0)).start()\n"
        "time.sleep(0.2)\n"
        "print(psutil.Process().children()[0].pid, flush=True)\n"
    )
    with subprocess.Popen([sys.executable, str(script)], stdout=subprocess.PIPE, text=True) as parent:
        try:
            assert parent.stdout.readline() == "0\n"
            child = psutil.Process(int(parent.stdout.readline()))
        finally:
            parent.kill()
    for _ in range(600):
        _, alive = psutil.wait_procs([child], timeout=0.1)
        if not alive or child.status() == psutil.STATUS_ZOMBIE:
            return
    pytest.fail("Z3 outlived its parent")
