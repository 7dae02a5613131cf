"""Intervals, and the verdict on our figure beside a published one."""

import pytest
from scipy.stats import binomtest

from autoaxiom_api.reproduce.archive import Attempt
from autoaxiom_api.reproduce.figures import (
    Rule,
    compare,
    interval,
    median,
    printed,
    printed_rate,
    rate,
    single,
)
from autoaxiom_api.reproduce.sections.recovery import cut_off


@pytest.mark.parametrize(("hits", "runs"), [(0, 1), (3, 10), (97, 100), (100, 100)])
def test_a_rate_has_wilsons_interval(hits, runs):
    ours, theirs = rate([(hits, runs)]), binomtest(hits, runs).proportion_ci(method="wilson")
    assert (ours.low, ours.high) == pytest.approx((100 * theirs.low, 100 * theirs.high), abs=1e-9)


def test_problems_weigh_alike_however_often_each_ran():
    assert rate([(100, 100), (0, 1)]).value == 50


def test_a_median_has_the_order_statistics_of_the_sign_test():
    figure = median(range(1, 21))
    assert (figure.low, figure.value, figure.high) == (6, 10.5, 15)


def test_a_published_figure_covers_its_rounding():
    figure = printed("1.20 ± 0.03")
    assert (figure.low, figure.high) == pytest.approx((1.165, 1.235))


@pytest.mark.parametrize(
    ("ours", "rule", "verdict"),
    [
        (1.25, Rule("lower"), "matches"),
        (1.5, Rule("lower"), "worse"),
        (1.5, Rule("higher"), "better"),
        (0.5, Rule("lower"), "better"),
        (1.5, Rule(None), "not comparable"),
        (1.5, Rule("lower", factor=1.5), "matches"),
        (1.5, Rule("lower", floor=2), "matches"),
    ],
)
def test_verdicts(ours, rule, verdict):
    assert compare(interval({"mean": ours, "ci95": 0.05}), printed("1.20 ± 0.03"), rule)[0] == verdict


@pytest.mark.parametrize(
    ("ours", "theirs", "verdict"),
    [
        (rate([(1, 1)]), printed_rate(["100"], 100), "inconclusive"),
        (rate([(10, 10)]), printed_rate(["100"], 100), "inconclusive"),
        (rate([(20, 20)]), printed_rate(["100"], 100), "matches"),
        (rate([(0, 5)]), printed_rate(["100"], 100), "worse"),
        (rate([(0, 100)]), printed_rate(["0"], 100), "matches"),
        (rate([(50, 100)]), printed_rate(["55"], 100), "matches"),
        (interval({"mean": 0.7, "ci95": 0.25}), printed("0.77 ± .15"), "inconclusive"),
        (interval({"mean": 0.7, "ci95": 0.01}), printed("0.62 ± .38"), "inconclusive"),
        (interval({"mean": 0.001, "ci95": 0.002}, scale=5), single(0), "matches"),
        (median([0.1, 1, 30]), single(1), "inconclusive"),
    ],
)
def test_an_interval_that_is_too_wide_never_matches(ours, theirs, verdict):
    assert compare(ours, theirs, Rule("higher"))[0] == verdict


def test_a_factor_does_not_match_across_zero():
    assert compare(single(-1), single(1), Rule("higher", factor=10))[0] == "worse"


@pytest.mark.parametrize(("mean", "recovered"), [(5, 0), (40, 1), (70, 2), (369, 2), (370, 3)])
def test_runs_are_cut_off_at_the_budget_that_gives_a_mean(mean, recovered):
    runs = cut_off({"p": [Attempt("id", True, spent) for spent in (10, 100, 1000)]}, mean)["p"]
    assert sum(run.recovered for run in runs) == recovered
