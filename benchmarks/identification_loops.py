"""From a log to an exported law, scored on the true plant beside a law that was evolved on the truth.

    python benchmarks/identification_loops.py [--only kiln] [--rounds 15]

Each file of `logs/plants` is a plant, and then a goal that reads only what a log has. Its baseline `test`
makes the log.
"""

import argparse
import tempfile
import time
from pathlib import Path

import pandas as pd

import autoaxiom
from autoaxiom.language.ir import const, substitute
from autoaxiom.language.parser import parse_law
from autoaxiom.language.printer import show_law

PLANTS = Path(__file__).parent / "logs" / "plants"
GOAL, LOG_ROWS, SEEDS = "# The goal", 500, 200


def logged(text):
    """Two runs under the baseline `test`, and the roles of their columns."""
    horizon = autoaxiom.parse(text).domain.horizon
    system = autoaxiom.parse(text.replace(f"simulate {horizon.steps} ", f"simulate {LOG_ROWS} "))
    trace, domain = system.simulator().trace(system.law(baseline="test"), [1, 2]), system.domain
    roles = {"controls": "control", "inputs": "state", "sensors": "aux"}
    columns = {name: [each.name for each in domain.with_role(role)] for name, role in roles.items()}
    names = [name for each in (["t"], *columns.values()) for name in each]
    return pd.DataFrame({name: trace[name].T.ravel() for name in names}), columns


def evolved(system, rounds, **options):
    """The best law, with the params that it reads as numbers."""
    best = autoaxiom.Study(system, **options).run(rounds, progress=False).best
    assert "return" in best.export("c")
    values = {name: const(value) for name, value in system.domain.stated_values.items()}
    return show_law(parse_law(best.law).map(lambda rule: substitute(rule, values))), best.verdict


def compare(file, rounds):
    text, started = file.read_text(), time.perf_counter()
    truth, (frame, columns) = autoaxiom.parse(text), logged(text)
    found = autoaxiom.identify(frame, **columns, workers=1)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model.axiom").write_text(found.source)
        (goal := Path(folder, "goal.axiom")).write_text(f'use "model.axiom"\n{text[text.index(GOAL) :]}')
        law, verdict = evolved(autoaxiom.load(goal), rounds, robust=True)
    ours, best = (
        truth.simulate(each, seeds=SEEDS, seed_set="test") for each in (law, evolved(truth, rounds)[0])
    )
    score = f"{ours.objective.mean / best.objective.mean - 1:+.1%}" if ours.objective else "no score"
    print(
        f"{file.stem}: {score} against {best.objective.mean:.4g}; {verdict} on the model, {ours.verdict} on "
        "the truth"
    )
    print(
        f"  failure: {ours.failure}; {time.perf_counter() - started:.0f} s",
        *found.equations,
        law,
        sep="\n  ",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", action="append")
    parser.add_argument("--rounds", type=int, default=15)
    given = parser.parse_args()
    for name in given.only or sorted(file.stem for file in PLANTS.glob("*.axiom")):
        compare(PLANTS / f"{name}.axiom", given.rounds)
