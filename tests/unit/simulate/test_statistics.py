import math

import numpy as np
import pytest
from scipy import stats

from autoaxiom.simulate.statistics import mean_ci, s_score, sra


def test_the_interval_is_students():
    values = [1.0, 4.0, 2.0, 8.0, 5.0]
    mean, ci95 = mean_ci(values)
    assert (mean - ci95, mean + ci95) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())


def test_equal_values_have_no_width_and_a_fault_has_no_mean():
    assert mean_ci([0.1] * 7) == mean_ci([0.1]) == (0.1, 0)
    assert all(map(math.isnan, (*mean_ci([1, math.nan]), *mean_ci([math.nan]))))


def test_sra_gives_the_papers_figure_from_its_anchors():
    assert sra([76.53], [33.66], [50.98]).mean == pytest.approx(1.74, abs=0.005)


def test_sra_of_a_cost_rises_as_the_cost_falls():
    assert [sra([cost], [4], [2], "minimize").mean for cost in (4, 2, 1)] == [0.5, 1, 1.25]


def test_s_score_is_the_sigmoid_of_the_gain():
    assert s_score([60], [-990], 500).mean == pytest.approx(1 / (1 + math.exp(-2 * 1050 / 500)))
    assert s_score([-5], [-10]).mean == pytest.approx(1 / (1 + math.exp(-1)))
    assert s_score([-1e9], [1]).mean == 0


def test_scores_without_a_scale_or_a_figure_are_none():
    assert sra([1], [2], [2]) is sra([math.nan], [1], [2]) is sra([1], [math.nan], [2]) is None
    assert s_score([1], [0]) is s_score([math.nan], [1]) is None


@pytest.mark.parametrize("size", [2, 3, 5, 30, 100, 1000, 10**6])
def test_the_interval_is_scipys(size):
    values = np.random.default_rng(size).normal(size=size)
    assert mean_ci(values).ci95 == pytest.approx(stats.t.ppf(0.975, size - 1) * stats.sem(values), rel=1e-8)
