import math

import numpy as np
import pytest
from scipy import stats

from autoaxiom.errors import InputError
from autoaxiom.simulate import streams
from autoaxiom.simulate.seeds import FIRST_SEED, MAX_SEEDS, seed_set, set_of

KEY = int(streams.keys([42], "x")[0])


def test_bits_are_splitmix64():
    # The generator's first outputs from a state of 0.
    assert [streams.bits(0, n) % 2**64 for n in range(2)] == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]


@pytest.mark.parametrize(
    ("sampler", "law"), [("uniform", "uniform"), ("normal", "norm"), ("exponential", "expon")]
)
def test_samplers_follow_their_distributions_along_steps_and_across_seeds(sampler, law):
    draw = getattr(streams, sampler)
    assert stats.kstest([draw(KEY, n) for n in range(20_000)], law).pvalue > 1e-3
    assert (
        stats.kstest([draw(key, 0) for key in streams.keys(range(20_000), "x").tolist()], law).pvalue > 1e-3
    )


@pytest.mark.parametrize("rate", [0.3, 4.0, 9.99, 10.0, 37.5, 600.0, 1e9])
def test_poisson_follows_its_distribution(rate):
    counts = np.array([streams.poisson(KEY, n, rate) for n in range(20_000)])
    spread = np.random.default_rng(0).random(len(counts))
    levels = stats.poisson.cdf(counts - 1, rate) + spread * stats.poisson.pmf(counts, rate)
    assert stats.kstest(levels, "uniform").pvalue > 1e-3


def test_poisson_at_the_edges():
    assert streams.poisson(KEY, 0, 0.0) == 0
    assert all(math.isnan(streams.poisson(KEY, 0, rate)) for rate in (-1.0, 1e13, math.nan))


def test_neighbouring_seeds_names_and_steps_are_uncorrelated():
    def sample(seed, name, lag=0):
        key = int(streams.keys([seed], name)[0])
        return [streams.uniform(key, n + lag) for n in range(10_000)]

    matrix = np.corrcoef(
        [sample(1, "a"), sample(2, "a"), sample(1, "b"), sample(1, "a", 1), sample(2, "a", 1)]
    )
    assert abs(matrix - np.eye(5)).max() < 0.04


def test_generators_are_keyed_by_seed_and_name():
    first = [streams.generator(*key).random() for key in [(1, "a"), (1, "a"), (2, "a"), (1, "b")]]
    assert first[0] == first[1]
    assert len(set(first)) == 3


def test_seed_sets_never_overlap():
    assert seed_set("search", 100) == range(42, 142)
    for name in FIRST_SEED:
        seeds = seed_set(name, MAX_SEEDS)
        assert set_of(seeds[0]) == set_of(seeds[-1]) == name


@pytest.mark.parametrize(("name", "count"), [("train", 1), ("test", 0), ("test", MAX_SEEDS + 1)])
def test_bad_seed_sets_are_refused(name, count):
    with pytest.raises(InputError):
        seed_set(name, count)
