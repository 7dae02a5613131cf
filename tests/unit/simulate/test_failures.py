import numpy as np
import pytest

from tests.support.simulation import from_text, run

COUNTER = """
state x = 0 in 0..100
control u in 0..2
u = 1
next x = x + u
simulate 10 steps of 1
metric m = average(x)
"""


def outcome_of(extra, law=None, **options):
    return run(from_text(f"{COUNTER}{extra}\n" + "minimize m" * ("minimize" not in extra)), law, **options)


@pytest.mark.parametrize(
    ("extra", "law", "kind", "message"),
    [
        ("", "u = if(t < 3, 1, 2.5)", "red_line", "u = 2.5 is outside its range 0..2 on seed 42 at t = 3"),
        ("", "u = 3", "red_line", "u = 3 is outside its range 0..2 on seed 42 at t = 0"),
        ("aux y in 0..4\ny = x", None, "red_line", "y = 5 is outside its range 0..4 on seed 42 at t = 5"),
        ("always(next(x) <= 6)", None, "red_line", "always(next(x) <= 6) does not hold on seed 42 at t = 6"),
        (
            "state z = 0 in 0..3\nnext z = z + u",
            None,
            "assumption",
            "z = 4 is outside its assumed range 0..3 on seed 42 at t = 4",
        ),
        (
            "hidden z = 0 in 0..3\nnext z = z + 1",
            None,
            "assumption",
            "z = 4 is outside its assumed range 0..3 on seed 42 at t = 4",
        ),
        ("state z = 1\nnext z = z * 1e7", None, "assumption", "z = 1e+14 is outside its assumed range"),
        ("state z = normal(9, 1) in 0..1", None, "assumption", "assumed range 0..1 on seed 42 at t = 0"),
        ("monitor(x < 9)", None, "monitor", "monitor(x < 9) does not hold on seed 42 at t = 9"),
        ("monitor(t < 9)", None, "monitor", "monitor(t < 9) does not hold on seed 42 at t = 9"),
        ("eventually(x > 9)", None, "eventually", "eventually(x > 9) never held on seed 42"),
        ("limit m <= 4", None, "limit", "limit m <= 4 is not met: on average over 100 seeds, m = 4.5"),
    ],
)
def test_a_failure_is_named_and_the_figures_stand(extra, law, kind, message):
    outcome = outcome_of(extra, law)
    assert outcome.failure.kind == kind
    assert message in outcome.failure.message
    assert np.isfinite(outcome.objective).all()


@pytest.mark.parametrize(
    ("extra", "law", "symbol"),
    [
        ("", "u = clamp(1 / (t - 4), 0, 2)", "u"),
        ("", "u = 3 + 0 * log(5 - t)", "u"),  # a fault outranks the red line that came before it
        ("unused = sqrt(3 - x)", None, "unused"),
        ("unused = sqrt(3 - t)", None, "unused"),
        ("state z = 0\nnext z = 1 / (x - 9)", None, "z"),
        ("w ~ normal(0, 3 - x)", None, "w"),
        ("w ~ uniform(x, 3)", None, "w"),
        ("w ~ poisson(3 - x)", None, "w"),
        ("w ~ exponential(3 - x)", None, "w"),
        ("w ~ bernoulli(x)", None, "w"),
        ("metric bad = peak(1 / (x - 2))", None, "bad"),
        ("metric bad = total(1e308 + x)", None, "bad"),
        ("monitor(1 / x > 0)", None, "monitor(1 / x > 0)"),
        ("minimize log(-m)", None, "the objective"),
    ],
)
def test_a_fault_is_named_and_gives_no_figures(extra, law, symbol):
    outcome = outcome_of(extra, law)
    assert (outcome.failure.kind, outcome.failure.symbol, outcome.failure.seed) == ("fault", symbol, 42)
    assert symbol in outcome.failure.message
    assert "seed 42" in outcome.failure.message
    assert np.isnan([outcome.objective, outcome.metrics["m"]]).all()


def test_a_fault_spoils_only_its_own_seed():
    outcome = outcome_of("w ~ uniform(0, 1)\nrare = sqrt(w - 0.0005)\nmonitor(x < 1)", seeds=range(1000))
    spoilt = np.flatnonzero(np.isnan(outcome.objective))
    assert 0 < len(spoilt) < 20
    assert (outcome.failure.kind, outcome.failure.seed) == ("fault", spoilt[0])


@pytest.mark.parametrize(
    ("extra", "law"),
    [
        ("", "u = if(x > 0, x / x, 1)"),
        ("eventually(x == 4)\nlimit m <= 4.5\nmonitor(x <= 9)", None),
        ("", "u = 2 + 1e-12"),
        ("always(u <= 0.3 and 0.3 >= u and u == 0.3 and not u > 0.3 and not u != 0.3)", "u = 0.1 + 0.2"),
    ],
)
def test_what_holds_up_to_rounding_passes(extra, law):
    assert outcome_of(extra, law).failure is None


@pytest.mark.parametrize("line", ["u <= 1", "1 >= u", "u == 1", "not u > 1", "not u != 1", "u <= 1 + 0 * x"])
def test_the_tolerance_is_no_wider_than_stated(line):
    assert outcome_of(f"always({line})", "u = 1 + 1e-8").failure.kind == "red_line"
