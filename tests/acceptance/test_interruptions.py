"""Commands that run at once on the embedded database, and are each ended in another way."""

import os
import signal
import subprocess

from autoaxiom_api.controller.controller import Controller
from autoaxiom_api.settings import load_settings
from autoaxiom_workers.processes import end_all, has_ended
from tests.support.cluster import family, wait_until
from tests.support.commands import PROGRAM
from tests.support.evolving import TANK, evolved, tank
from tests.support.sameness import assert_same

ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGKILL)
OPTIONS = {"rounds": 8, "seeds": 8, "effort": 0.05}


def test_each_leaves_no_process_and_resumes_to_the_same_result(tmp_path, monkeypatch):
    for name, value in {"HOME": tmp_path, "WORKERS": 1, "LEASE_SECONDS": 4}.items():
        monkeypatch.setenv(f"AUTOAXIOM_{name}", str(value))
    # The user's folder must not be on the workers' path.
    (tmp_path / "numpy.py").write_text("raise SystemExit")
    (tmp_path / "tank.axiom").write_text(TANK)
    run = [PROGRAM, "run", "tank.axiom", *(f"--{name}={value}" for name, value in OPTIONS.items())]
    commands = [
        subprocess.Popen([*run, f"--seed={seed}"], cwd=tmp_path, start_new_session=True) for seed in range(3)
    ]
    started, ids = [], {}

    def interrupt_those_under_way():
        for experiment in controller.store.experiments().items:
            seed = experiment.spec["seed"]
            if experiment.progress.done and seed not in ids:
                ids[seed] = experiment.id
                commands[seed].send_signal(signal.SIGSTOP)  # so that it cannot finish meanwhile
                started.extend(family(commands[seed].pid))
                os.killpg(commands[seed].pid, ENDINGS[seed])  # as a terminal does
                commands[seed].send_signal(signal.SIGCONT)
        return len(ids) == len(commands)

    with Controller(load_settings()) as controller:
        try:
            wait_until(interrupt_those_under_way, seconds=300)
            assert all(command.wait(60) != 0 for command in commands)
        finally:
            end_all([process for c in commands if c.poll() is None for process in family(c.pid)])
        wait_until(lambda: all(map(has_ended, started)), seconds=30)
        assert [controller.store.status(ids[seed]) for seed in range(3)] == ["queued", "queued", "running"]
        with controller.running():
            for seed, id_ in ids.items():
                reference = evolved(tank(), seed=seed, **OPTIONS)
                list(controller.follow(id_))
                assert_same(controller.store, id_, reference)
