"""The queue, the emergency room and the hot processor: against theory, and against SimPy."""

from dataclasses import replace

import numpy as np
import pytest

from autoaxiom.domains import load_domain, simulator_for
from autoaxiom.errors import InputError
from autoaxiom.language.domain import Law
from autoaxiom.language.ir import sym
from autoaxiom.simulate import customers
from benchmarks.priced_queue import Chain, table_law
from tests.support.simulation import SEEDS, agrees, from_text, run

CONTROLS = {"queueing": "u", "triage": "priority", "composition": "mu"}


def lasting(name, steps):
    domain = load_domain(name)
    return replace(domain, horizon=replace(domain.horizon, steps=steps))


@pytest.mark.parametrize(("engine", "seeds"), [("compiled", 1000), ("simpy", 100)])
def test_a_constant_rate_gives_the_wait_of_mm1(engine, seeds):
    assert agrees(run("queueing", "u = 1.5", seeds=range(42, 42 + seeds), engine=engine).metrics["Wq"], 1 / 3)


def test_the_sampled_queue_obeys_littles_law():
    metrics = run("queueing-priced", "lyapunov").metrics
    assert metrics["waiting"].mean() == pytest.approx(metrics["L_avg"].mean(), rel=0.02)


def test_rho_follows_the_last_ticks_rate():
    domain = load_domain("queueing")
    trace = simulator_for(lasting("queueing", 400)).trace(domain.baselines["lyapunov"], [42])
    assert trace["rho"][1:] == pytest.approx(0.5 / trace["u"][:-1])


@pytest.mark.parametrize("law", [None, "wspt"])
def test_critical_patients_wait_as_erlang_c_says_whatever_the_law(law):
    # With an offered load of 1 on 2 servers, a third of them wait, for a mean of 1 / (2 - 1) each.
    outcome = run("triage", law, tau_crit=1)
    assert agrees(outcome.metrics["Wc"], 1 / 3)
    assert agrees(outcome.metrics["C_win"], 1 - np.exp(-1) / 3)


def test_minor_patients_wait_as_preemptive_priority_says():
    # At one rate of service the total is M/M/2, whose mean wait is rho^2 / (1 - rho^2).
    assert agrees(run("triage", lambda_m=0.4, seeds=range(400)).metrics["W_all"], 0.49 / 0.51)


@pytest.mark.parametrize("mu", [10, 15])
def test_the_core_settles_where_heating_meets_cooling(mu):
    metrics = run("composition", f"mu = {mu}").metrics
    assert metrics["T_mean"].mean() == pytest.approx(25 + 0.8 * 8 * (mu / 10) / 0.15, rel=0.01)
    assert agrees(metrics["latency"], 8 / (mu * (mu - 8)))


def test_the_sync_error_is_the_product_of_two_deviations():
    domain = lasting("composition", 400)
    trace = simulator_for(domain).trace(domain.law, SEEDS)
    expected = trace["T_core"].std(axis=0) * trace["Q_len"].std(axis=0)
    assert run(domain).metrics["sync_error"] == pytest.approx(expected)


@pytest.mark.parametrize("name", CONTROLS)
def test_both_engines_agree_seed_for_seed(name):
    domain = lasting(name, 150)
    # The last two stall, run backwards and race, as an unproved law may.
    wild = [f"{CONTROLS[name]} = {rule}" for rule in ("0", "if(sin(t / 3) > 0.9, 1e6, 9 * sin(t))")]
    for law in (None, *domain.baselines, *wild):
        compiled, simpy = (run(domain, law, seeds=range(3), engine=e) for e in ("compiled", "simpy"))
        for metric, values in compiled.metrics.items():
            assert values == pytest.approx(simpy.metrics[metric], rel=1e-5, abs=1e-9), (law, metric)


@pytest.mark.parametrize("name", CONTROLS)
@pytest.mark.parametrize("engine", ["compiled", "simpy"])
def test_a_fault_ends_the_run(name, engine):
    outcome = run(lasting(name, 40), f"{CONTROLS[name]} = 1 + sqrt(5 - t)", seeds=[7], engine=engine)
    assert (outcome.failure.kind, outcome.failure.symbol) == ("fault", CONTROLS[name])


@pytest.mark.parametrize("name", CONTROLS)
def test_kept_draws_and_lanes_change_nothing(name, monkeypatch):
    domain, control = lasting(name, 200), CONTROLS[name]
    swept = simulator_for(domain).sweep(Law({control: sym("#0")}), {"#0": [2, 5]}, range(9))
    monkeypatch.setattr(customers, "_KEPT", 3)
    assert (
        swept[1].objective[4:].tolist() == run(domain, f"{control} = 5", seeds=range(4, 9)).objective.tolist()
    )


@pytest.mark.parametrize("engine", ["compiled", "simpy"])
def test_a_file_may_not_define_what_the_plant_supplies(engine):
    with pytest.raises(InputError, match=r"sensor .* 'busy'"):
        run(from_text("use queueing\nbusy = 1"), seeds=[1], engine=engine)


def test_a_file_may_put_an_actuator_between_the_law_and_the_plant():
    text = "use queueing\naux u [1/s]\nu = mu_p + sin(t)\ncontrol idle\nidle = 0"
    assert run(from_text(text)).metrics["Wq"] == pytest.approx(
        run("queueing", "u = mu_p + sin(t)").metrics["Wq"]
    )


def test_an_overloaded_queue_is_reported_as_leaving_its_assumed_range():
    failure = run("queueing", lambda_p=4).failure
    assert (failure.kind, failure.symbol) == ("assumption", "Q_len")


@pytest.mark.parametrize("rate", [0, -1, 1e9])
def test_an_impossible_arrival_rate_is_refused(rate):
    with pytest.raises(InputError, match="lambda_p"):
        run("queueing", lambda_p=rate)


def test_the_priced_queue_attains_the_optimum_of_value_iteration():
    domain = load_domain("queueing-priced")
    least, policy = Chain(domain).optimum()
    assert agrees(simulator_for(domain).run(table_law(policy), range(500)).objective, least)


@pytest.mark.parametrize(
    ("name", "law", "rates"),
    [
        ("queueing", "u = min(1 + busy + Q_len, 5)", (1, 5)),
        ("triage", "priority = if(Q_c > 0, 1, min(1.5 + sqrt(Q_m) / 2, 6))", (1, 6)),
        ("composition", "mu = clamp(min(6 + 1.5 * Q_len, 51 - T_core / 2), 0.1, 30)", (8, 12)),
    ],
)
def test_at_a_price_feedback_clearly_beats_every_constant(name, law, rates):
    domain, seeds = load_domain(f"{name}-priced"), range(20)
    grid = {"#0": np.linspace(*rates, 21)}
    constants = simulator_for(domain).sweep(Law({CONTROLS[name]: sym("#0")}), grid, seeds)
    assert run(domain, law, seeds=seeds).objective.mean() < 0.8 * min(o.objective.mean() for o in constants)
