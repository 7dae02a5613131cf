"""What one evolution gets out of many workers.

python -m benchmarks.cluster busy    # how many of 16 real workers a plant that sleeps keeps busy
python -m benchmarks.cluster model   # recorded task times, scheduled on 64 and on 1,000 workers
"""

import argparse
import heapq
import pickle
import time
from itertools import groupby
from typing import NamedTuple

import autoaxiom
from autoaxiom_workers import jobs
from autoaxiom_workers.pool import Pool
from autoaxiom_workers.share import Share
from tests.support.cluster import wait_until
from tests.support.commands import AUTOSCALER

TANK = """domain tank
aux level in 0..100
control u in 0..10
u = clamp(0.1 * level, 0, 10)
simulate 10 steps of 1
metric miss = average(abs(level - 20))
minimize miss"""


def sleeper(seconds):
    """A class that is defined here travels to the workers by value."""

    class Sleeper:
        """It waits once in each run, as for a simulator on another machine."""

        def reset(self, seed):
            time.sleep(seconds)
            self.inflow, self.level = autoaxiom.generator(seed, "inflow"), 30.0
            return {"level": self.level}

        def step(self, controls):
            self.level = min(max(self.level + self.inflow.uniform(2, 6) - controls["u"], 0), 100)
            return {"level": self.level}

    return Sleeper()


def busy(arguments):
    with Pool(workers=arguments.workers) as pool, Share(pool, 600) as share:
        wait_until(lambda: pool.workers)
        share.map(jobs.warm_up, [None] * 4 * arguments.workers)
        system = autoaxiom.parse(TANK, plant=sleeper(arguments.sleep))
        study = autoaxiom.Study(system, effort=16, runner=share)
        share.take_usage()
        started = time.perf_counter()
        best = study.run(arguments.rounds, progress=False).best
        seconds = time.perf_counter() - started
    print(
        f"{share.take_usage().seconds / seconds:.1f} of {arguments.workers} workers were busy, "
        f"on average over {seconds:.0f} s and {best.simulations:,} runs, from the founders to the result"
    )


class Recorded(NamedTuple):
    stage: int
    seconds: float  # on a worker
    handling: float  # pickling its job and reading its answer


class Recorder:
    """Runs each task here, and times it. It claims enough workers that no tasks are bundled."""

    workers = 10**6

    def __init__(self):
        self.tasks, self.seconds = [], 0.0

    def map(self, task, jobs):
        answers, stage, entered = [], len(self.tasks), time.process_time()
        for job in jobs:
            started = time.process_time()
            answers.append(task(job))
            seconds, pickled = time.process_time() - started, pickle.dumps(answers[-1])
            started = time.process_time()
            pickle.dumps(job), pickle.loads(pickled)
            self.tasks.append(Recorded(stage, seconds, time.process_time() - started))
        self.seconds += time.process_time() - entered
        return answers

    def checkpoint(self):
        pass


def sending_seconds():
    """What a task costs the controller and Ray's driver, at the least: the time for each empty one."""
    with Pool(workers=2) as pool, Share(pool, 60) as share:
        share.map(abs, range(100))
        started = time.perf_counter()
        share.map(abs, range(2000))
        return (time.perf_counter() - started) / 2000


def stage_seconds(tasks, workers, sending):
    """One sender hands the tasks out in order, each to the worker that is free first."""
    free, sent = [0.0] * workers, 0.0
    for task in tasks:
        sent = max(sent, free[0]) + sending + task.handling
        heapq.heapreplace(free, sent + task.seconds)
    return max(free)


def model(arguments):
    sending, system = sending_seconds(), autoaxiom.load(AUTOSCALER)
    autoaxiom.Study(system).run(1, progress=False)
    print(f"Sending a task takes {1e3 * sending:.1f} ms. Seconds for {arguments.rounds} rounds:")
    names = "effort", "tasks", "work", "loop", "sending", "longest", "64 workers", "1,000"
    print("".join(f"{name:>11}" for name in names))
    for effort in (1, 16, 100):
        recorder, started = Recorder(), time.process_time()
        autoaxiom.Study(system, effort=effort, runner=recorder).run(arguments.rounds, progress=False)
        loop, tasks = time.process_time() - started - recorder.seconds, recorder.tasks
        stages = [list(stage) for _, stage in groupby(tasks, lambda task: task.stage)]
        figures = (
            sum(task.seconds for task in tasks),
            loop,
            sum(sending + task.handling for task in tasks),
            sum(max(task.seconds for task in stage) for stage in stages),
            *(loop + sum(stage_seconds(stage, count, sending) for stage in stages) for count in (64, 1000)),
        )
        print(f"{effort:11}{len(tasks):11}" + "".join(f"{figure:11.2f}" for figure in figures), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=["busy", "model"])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--workers", type=int, default=16)
    parser.add_argument("--sleep", type=float, default=0.05, help="seconds for each run of the plant")
    arguments = parser.parse_args()
    {"busy": busy, "model": model}[arguments.part](arguments)


if __name__ == "__main__":
    main()
