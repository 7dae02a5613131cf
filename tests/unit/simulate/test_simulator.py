import math
import pickle
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from autoaxiom.domains import load_domain, parse_source, simulator_for
from autoaxiom.errors import InputError
from autoaxiom.language.domain import DISTRIBUTIONS, Horizon, Law
from autoaxiom.language.flatten import flatten
from autoaxiom.language.ir import call, const, substitute, sym
from autoaxiom.language.operators import apply
from autoaxiom.language.parser import parse_law
from autoaxiom.simulate import cache, streams
from autoaxiom.simulate.equations import SAMPLERS
from autoaxiom.simulate.simulator import Simulator
from tests.support.simulation import SEEDS, agrees, from_text, run

AUTOSCALER = load_domain(Path(__file__).parents[3] / "examples/autoscaler.axiom")
COUNTER = """
state x = 0
control u
u = 1
next x = x + u
simulate 5 steps of 0.5
"""


def figures(outcome):
    return {name: values[0] for name, values in outcome.metrics.items()}


def test_metrics_are_recorded_before_the_states_move():
    metrics = "a = average(x)", "b = total(x)", "c = final(x)", "d = peak(-1 - x)", "e = quantile(x^2, 0.6)"
    domain = from_text(
        COUNTER + "".join(f"metric {m}\n" for m in (*metrics, "f = final(t)")) + "minimize a + dt"
    )
    outcome = run(domain)
    expected = {"a": 2, "b": 10, "c": 4, "d": -1, "e": np.quantile([0, 1, 4, 9, 16], 0.6), "f": 2}
    assert figures(outcome) == pytest.approx(expected)
    assert outcome.objective.tolist() == [2.5] * 100


def test_every_next_is_applied_at_once():
    text = "state a = 1\nstate b = 2\naux c\nc = a\nstate d = 0\ncontrol u\nu = b\n"
    domain = from_text(text + "next a = b\nnext b = a + 0 * u\nnext d = c\nsimulate 3 steps of 1")
    trace = simulator_for(domain).trace(domain.law, [1])
    assert [trace[name][:, 0].tolist() for name in "abdu"] == [[1, 2, 1], [2, 1, 2], [0, 1, 2], [2, 1, 2]]


def test_a_law_may_read_a_sensor_that_another_control_drives():
    text = "aux y\ny = 2 * a + t\ncontrol a\ncontrol b\na = t\nb = y + a\nsimulate 3 steps of 1\n"
    assert figures(run(from_text(text + "metric m = total(b + y)"))) == {"m": 21}


def test_a_baseline_keeps_its_own_states_and_draws():
    block = "baseline pi {\n state sum = 1\n w ~ uniform(2, 2)\n next sum = sum + w\n u = sum\n}\n"
    assert figures(run(from_text(COUNTER + block + "metric m = final(x)"), "pi")) == {"m": 16}


def test_a_law_may_have_a_memory():
    domain = from_text(COUNTER.replace("control u", "control u = 3") + "metric m = final(u)")
    assert figures(run(domain, "u = previous(u) + 1")) == {"m": 8}


def test_the_autoscaler_matches_a_plain_python_model():
    def plain(seed):
        flips, loads = (int(streams.keys([seed], name)[0]) for name in ("flip", "arrivals"))
        backlog, ready, seen, burst, cost = 0, 10, 200, 0, 0
        for t in range(600):
            replicas = min(max(seen / (0.7 * 20), 1), 60)
            cost += backlog / 100 + 0.1 * replicas
            seen = streams.poisson(loads, t, 200 + 120 * math.sin(t / 95) + 350 * burst)
            burst = abs(burst - (streams.uniform(flips, t) < (0.05 if burst else 0.01)))
            backlog = min(max(backlog + seen - 20 * ready, 0), 20_000)
            ready += 0.2 * (replicas - ready)
        return cost / 600

    outcome = run(AUTOSCALER, "target_utilization", seeds=range(42, 47))
    assert outcome.objective == pytest.approx([plain(seed) for seed in range(42, 47)], rel=1e-12)


def test_a_seeds_figures_do_not_depend_on_its_shard():
    whole = run(AUTOSCALER, "target_utilization", seeds=range(300)).objective
    assert run(AUTOSCALER, "target_utilization", seeds=[299, 7, 7]).objective.tolist() == [
        *whole[[299, 7, 7]]
    ]


def test_replaying_a_kept_world_changes_nothing(monkeypatch):
    kept = run(AUTOSCALER, "target_utilization").objective
    monkeypatch.setattr(cache, "BUDGET", 0)
    assert run(AUTOSCALER, "target_utilization").objective.tolist() == kept.tolist()


def test_worlds_are_shared_by_copies_of_a_domain_but_not_by_other_params():
    cache.forget()
    domain = from_text(
        "param m = 0\ncontrol u\nu = 0\nw ~ normal(m, 1)\nsimulate 9 steps of 1\nmetric a = average(w + u)"
    )
    first = run(domain).metrics["a"]
    assert run(pickle.loads(pickle.dumps(domain))).metrics["a"].tolist() == first.tolist()
    assert len(cache._kept) == 1
    assert run(domain, m=5).metrics["a"] == pytest.approx(first + 5)


def test_every_law_meets_the_same_noise_even_where_it_shapes_the_draw():
    domain = from_text("control u\nu = 1\nw ~ normal(u, u)\nsimulate 9 steps of 1\nmetric m = total(w)")
    assert run(domain, "u = 2").metrics["m"] == pytest.approx(2 * run(domain).metrics["m"])


@pytest.mark.parametrize("seeds", [range(1), range(24), range(130)])
def test_a_sweep_equals_separate_runs(seeds):
    rule = call("clamp", sym("seen") / sym("#0") + sym("#1"), 1, 70)
    values = {"#0": [14, 0, 9, 30, 12, 13, 15], "#1": [0, 1, 2, -9, 3, 1, 0]}
    simulator = simulator_for(AUTOSCALER)
    outcomes = simulator.sweep(Law({"replicas": rule}), values, seeds)
    for outcome, a, b in zip(outcomes, *values.values(), strict=True):
        alone = simulator.run(Law({"replicas": substitute(rule, {"#0": const(a), "#1": const(b)})}), seeds)
        np.testing.assert_array_equal(outcome.objective, alone.objective)
        assert outcome.failure == alone.failure
    assert outcomes[1].failure.kind == "fault"


DRAWS = {
    "normal": ("normal(3, 2)", 3, 4),
    "uniform": ("uniform(2, 8)", 5, 3),
    "poisson": ("poisson(3 * u)", 3, 3),
    "exponential": ("exponential(4)", 1 / 4, 1 / 16),
    "bernoulli": ("bernoulli(0.2)", 0.2, 0.16),
}


def test_every_distribution_has_a_sampler():
    assert SAMPLERS.keys() == DRAWS.keys() == DISTRIBUTIONS.keys()


@pytest.mark.parametrize(("draw", "mean", "variance"), DRAWS.values())
def test_draws_have_their_mean_and_variance(draw, mean, variance):
    metrics = f"metric mean = average(w)\nmetric variance = average((w - {mean})^2)"
    outcome = run(from_text(f"control u\nu = 1\nw ~ {draw}\nsimulate 1000 steps of 1\n{metrics}"))
    assert agrees(outcome.metrics["mean"], mean)
    assert agrees(outcome.metrics["variance"], variance)


def test_a_random_initial_value_is_drawn_once_for_each_seed_and_element():
    domain = from_text("param s = 2\nstate x[2] = normal(5, s)\ncontrol u\nu = x[0]\nsimulate 2 steps of 1")
    trace = simulator_for(domain).trace(domain.law, range(2000))
    assert (trace["x[0]"][0] == trace["u"][1]).all()
    assert stats.kstest(trace["x[1]"][0], stats.norm(5, 2).cdf).pvalue > 1e-3
    assert abs(np.corrcoef(trace["x[0]"][0], trace["x[1]"][0])[0, 1]) < 0.07


def test_a_trace_is_thinned_and_holds_every_symbol():
    trace = simulator_for(AUTOSCALER).trace(AUTOSCALER.law, range(3))
    assert trace.keys() == {"t", *AUTOSCALER.symbols, *AUTOSCALER.rules}
    assert trace["backlog"].shape == (300, 3)
    assert trace["t"][:3, 0].tolist() == [0, 2, 4]


def test_memory_does_not_grow_with_steps(monkeypatch):
    monkeypatch.setattr(cache, "BUDGET", 2**16)
    peaks = []
    for steps in (1000, 1000, 20_000):
        simulator = Simulator(replace(AUTOSCALER, horizon=Horizon(steps, 1)))
        tracemalloc.start()
        simulator.run(AUTOSCALER.law, range(32))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


def test_cost_is_repeatable_and_grows_with_steps():
    longer = replace(AUTOSCALER, horizon=Horizon(1200, 1))
    assert Simulator(longer).cost == pytest.approx(2 * Simulator(AUTOSCALER).cost, rel=0.1)


@pytest.mark.parametrize("rules", ["u = 0\nnext x = {}(x + u)))", "u = {}(x)))\nnext x = u"])
def test_cost_counts_transcendental_operators_as_dear_in_plant_and_law(rules):
    def cost(nested):
        source = f"domain d\nstate x = 0\ncontrol u\n{rules.format(nested)}\nsimulate 1000 steps of 1"
        return Simulator(parse_source(source, "d.axiom")).cost

    assert cost("tanh(sin(exp") > 2 * cost("abs(floor(ceil")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("control u\nu = 1", "no horizon"),
        ("aux y\ncontrol u\nu = y\nsimulate 2 steps of 1", "'y'"),
        (
            "control u\nu = 1\nsimulate 900000 steps of 1\n"
            + "".join(f"metric m{n} = quantile(u, 0.5)\n" for n in range(5)),
            "fewer steps",
        ),
    ],
)
def test_what_cannot_be_simulated_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        run(from_text(text))


def test_no_seeds_are_refused():
    with pytest.raises(InputError, match="one seed"):
        run(AUTOSCALER, seeds=[])


def formulas(names):
    leaves = st.sampled_from([*names, "t", "p", "0.5", "2"])
    forms = ["({} + {})", "({} - {})", "({} * {})", "min({}, {})", "sin({} + {})", "if({0} < 1, {1}, {0})"]
    return st.recursive(leaves, lambda e: st.builds(str.format, st.sampled_from(forms), e, e), max_leaves=5)


@settings(max_examples=60)
@given(*(formulas(names) for names in ("ab", "aby", "abyu", "a", "abyzuw", "abyzuw")))
def test_compiled_loops_match_a_plain_interpreter(y, u, z, a, b, m):
    """Hoisting, replay and the reuse of registers must all leave the numbers alone."""
    rules = f"y = {y}\nu = 0\nz = {z}\nw ~ uniform(0, 1)\nnext a = sin({a}) + w\nnext b = sin({b})\n"
    header = "param p = 0.3\nstate a = 1\nstate b = 2\naux y\ncontrol u\nsimulate 6 steps of 1\n"
    domain, law = from_text(f"{header}{rules}metric m = total({m})"), parse_law(f"u = {u}")
    flat, key = flatten(domain, law), int(streams.keys([SEEDS[0]], "w")[0])
    values, total = {"p": 0.3, "a": 1, "b": 2}, 0

    def value(expr):
        return apply(expr.op, *map(value, expr.args)) if expr.args else values.get(expr.name, expr.value)

    for step in range(6):
        values["t"] = step
        for name, rule in flat.rules.items():
            values[name] = streams.uniform(key, step) if name == "w" else value(rule)
        total += value(flat.metrics["m"].expr)
        values |= {name: value(expr) for name, expr in flat.nexts.items()}
    assert figures(simulator_for(domain).run(law, SEEDS))["m"] == pytest.approx(total)
