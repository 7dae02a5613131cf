"""Tidying, guards, mutation, tuning, pruning and racing, each by itself."""

import random

import numpy as np
import pytest

from autoaxiom.domains import load_domain
from autoaxiom.evolve.budget import plan
from autoaxiom.evolve.constants import template_of
from autoaxiom.evolve.guards import apart, saturated, split, thinner_guards
from autoaxiom.evolve.lab import Lab, pack
from autoaxiom.evolve.options import EvolutionOptions
from autoaxiom.evolve.pruning import prune, round_constants
from autoaxiom.evolve.racing import race
from autoaxiom.evolve.sample import Sample, States
from autoaxiom.evolve.search.mutations import MUTATIONS
from autoaxiom.evolve.search.shapes import Shapes
from autoaxiom.evolve.tidy import tidy
from autoaxiom.evolve.tuning import tune
from autoaxiom.language.check import check_law
from autoaxiom.language.domain import Law
from autoaxiom.language.parser import parse_expr, parse_law
from autoaxiom.language.printer import show, show_law
from tests.support.evolving import tank

SEEDS = range(42, 62)


def bench(domain):
    lab = Lab(pack(domain), len(SEEDS))
    return lab, Sample(lab.domain, States.visited(lab, domain.law, SEEDS[:4], np.random.default_rng(0)))


@pytest.mark.parametrize(
    ("text", "short"),
    [
        ("1 + 2 * x + -3 * x + 4", "5 - x"),
        ("2 * (3 * x) / y + 0 * z", "6 * x / y"),
        ("2 * (x + y + z)", "2 * (x + y + z)"),
        ("if(1 < 2, x, y) + if(x < 1, y, y)", "x + y"),
        ("x - -0.5 * y + -1 * z", "x + 0.5 * y - 1 * z"),
        ("2 * (x - 1) + 5", "2 * x + 3"),
    ],
)
def test_tidy_writes_the_short_way(text, short):
    assert show(tidy(parse_expr(text))) == short


@pytest.mark.parametrize("operator", MUTATIONS)
def test_each_operator_gives_new_well_typed_laws_that_tidy_to_the_same_values(operator):
    kiln = load_domain("examples/kiln.axiom")
    _, sample = bench(kiln)
    parent = parse_expr("if(temp < 1100, 1, 0.01 * error + 0.4)")
    shapes = Shapes(sample, "power", random.Random(1))
    children = {MUTATIONS[operator][0](parent, shapes, [parse_expr("sqrt(temp) / 40")]) for _ in range(30)}
    children -= {None, parent}
    assert len(children) >= 3
    assert sum(not check_law(kiln, Law({"power": child})) for child in children) >= 0.8 * len(children)
    for child in children:
        assert sample.values(tidy(child)) == pytest.approx(sample.values(child), rel=1e-6, abs=1e-6)


def test_a_child_inherits_the_guard_that_repair_added():
    core = parse_law("u = 2 * level")
    guarded = split(tank(), parse_law("u = clamp(2 * level, if(level > 9, 3, 0), 20)"), core)
    child = saturated(tank(), guarded.around(parse_law("u = sqrt(level)")))
    assert show_law(child.law) == "u = clamp(sqrt(level), if(level > 9, 3, 0), 20)"
    assert "u = min(sqrt(level), 20)" in [show_law(thinner.law) for thinner in thinner_guards(child)]


def test_the_tuner_finds_the_optimum_and_leaves_the_guard_alone():
    lab, sample = bench(tank())
    guarded = apart(lab.domain, parse_law("u = clamp(0.1 * level + 4, 0, 20)"))
    tuned, trial = tune(lab, guarded, sample, SEEDS, evaluations=300, step=0.5, seed=0)
    assert tuned.guard == guarded.guard
    assert trial.loss == pytest.approx(lab.run(parse_law("u = 2 * level / 3 + 1 / 3"), SEEDS).loss, rel=1e-3)


def test_pruning_and_rounding_drop_only_what_does_not_matter():
    lab, sample = bench(tank())
    guarded = apart(lab.domain, parse_law("u = 0.66671234 * level + 0.00001 * sin(t) + 0.3331234"))
    trial = lab.run(guarded.law, SEEDS)
    pruned = prune(lab, guarded, sample, SEEDS, trial, scale=trial.loss, tries=20)
    assert (
        show_law(round_constants(lab, pruned, SEEDS, trial, scale=trial.loss).law) == "u = 0.67 * level + 0.3"
    )


def test_a_race_drops_losers_early_and_never_scores_a_fault():
    lab, _ = bench(tank())
    laws = [
        parse_law(f"u = {text}")
        for text in ("0.1 * level", "0.7 * level", "log(level - 5)", "2 * level", "4")
    ]
    spent = lab.work.simulations
    assert [entrant.index for entrant in race(lab, laws, SEEDS, 5)] == [1, 4]
    assert lab.work.simulations - spent == 5 * 5 + 2 * 15


def test_settled_constants_stay_while_the_new_one_is_tuned():
    lab, sample = bench(tank())
    guarded = apart(lab.domain, parse_law("u = clamp(0.4 * level + 0.35, 0, 20)"))
    tuned, _ = tune(
        lab, guarded, sample, SEEDS, evaluations=60, step=0.3, seed=0, settled=frozenset([parse_expr("0.35")])
    )
    gain, offset = template_of(tuned.core).values
    assert (gain, offset) == (pytest.approx(2 / 3, abs=0.02), 0.35)


def test_a_slow_and_noisy_domain_is_tuned_on_more_seeds_for_the_same_work():
    quiet, noisy = (plan(4e-3, EvolutionOptions(), noise=noise, last=False).polishing for noise in (0, 0.5))
    assert noisy.seeds == 4 * quiet.seeds
    assert noisy.seeds * noisy.evaluations == pytest.approx(quiet.seeds * quiet.evaluations, rel=0.05)
