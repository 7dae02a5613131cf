import json
import math
from dataclasses import replace
from itertools import pairwise

import pytest

import autoaxiom
from autoaxiom import Study
from autoaxiom.domains import load_domain, parse_source
from autoaxiom.errors import AutoAxiomError, InputError
from autoaxiom.evolve.conventions import conventions_of, reads_clock
from autoaxiom.evolve.options import EvolutionOptions
from autoaxiom.evolve.runner import InProcess
from autoaxiom.evolve.selection.annealing import annealed, diversity
from autoaxiom.evolve.state import State
from autoaxiom.language.parser import parse_law
from autoaxiom.system import System
from autoaxiom.verify import verify
from tests.support.evolving import TANK, evolved, tank


def on_test_seeds(domain, law, seeds=16):
    return System(domain).simulate(law=law, seeds=seeds, seed_set="test").model_dump()


@pytest.fixture(scope="module")
def run():
    return evolved(tank(), effort=0.2, rounds=3)


def test_it_finds_the_known_optimum(run):
    optimum = on_test_seeds(tank(), "u = 2 * level / 3 + 1 / 3")["objective"]["mean"]
    assert on_test_seeds(tank(), run[0].front[-1].law)["objective"]["mean"] == pytest.approx(
        optimum, rel=0.005
    )
    # The headline may give up the tolerance, to be shorter.
    assert run[0].objective.mean == pytest.approx(optimum, rel=0.01)
    assert run[0].improved
    assert run[0].sra > 1


def test_the_law_printed_is_the_law_proved_and_scored(run):
    report = on_test_seeds(tank(), run[0].law)
    assert (report["verdict"], report["objective"]) == ("proved", run[0].objective.model_dump())


def test_every_scored_axiom_is_proved_and_descends_from_a_starting_law(run):
    axioms = {axiom.key: axiom for round_ in run[1] for axiom in round_.axioms}
    assert {"start", "radical", "guardian", "consensus", "tuner"} <= {axiom.role for axiom in axioms.values()}
    assert axioms[run[0].key].law == run[0].law
    for axiom in axioms.values():
        assert axiom.objective is None or axiom.verdict.proved
        assert axiom.parent in axioms if axiom.role != "start" else axiom.parent is None


def test_the_front_trades_size_for_score(run):
    front = run[0].front
    assert len(front) > 1
    assert all(a.size < b.size and a.objective.mean > b.objective.mean for a, b in pairwise(front))


def test_resuming_from_stored_state_gives_the_same_law(run):
    class Backwards(InProcess):
        def map(self, task, jobs):
            return super().map(task, jobs[::-1])[::-1]

    stored = State().model_dump_json()
    for _ in range(3):
        study = Study(System(tank()), seeds=16, effort=0.2, runner=Backwards())
        study.state = State.model_validate(json.loads(stored))
        stored = json.dumps(study.run(1).state.model_dump(mode="json"), allow_nan=False)
    result = study.best
    assert (result.law, result.objective) == (run[0].law, run[0].objective)


def test_the_kiln_is_improved_inside_its_closed_loop_red_line():
    kiln = load_domain("examples/kiln.axiom")
    result, _ = evolved(kiln, rounds=3, effort=0.1)
    assert result.improved
    assert verify(kiln, parse_law(result.law)).proved


def test_the_winner_meets_a_limit_that_the_optimum_breaks(run):
    assert run[0].metrics["miss"].mean > 2
    result, _ = evolved(tank("limit miss <= 1"), effort=0.2, rounds=3)
    assert 0.3 < result.metrics["miss"].mean <= 1


def test_a_law_that_fails_a_monitor_cannot_win():
    domain = tank("monitor(u <= 4)")
    result, _ = evolved(domain)
    assert on_test_seeds(domain, result.law)["failure"] is None
    assert "u <= 4" in result.baselines["half"].failure


@pytest.mark.parametrize("options", [{}, {"proposer": "llm", "faithful": True}])
def test_proposals_is_refused_where_it_would_do_nothing(options):
    with pytest.raises(ValueError, match="proposals is for the llm proposer"):
        EvolutionOptions(proposals=2, **options)


def test_it_fails_by_name_when_no_law_can_win():
    with pytest.raises(AutoAxiomError, match="level < 1"):
        evolved(tank("monitor(level < 1)"))


def test_it_says_when_nothing_beats_the_start():
    result, _ = evolved(parse_source(TANK.replace("miss + effort / 2", "effort"), "tank.axiom"))
    assert (result.law, result.improved) == ("u = 1", False)
    assert "Nothing was found that beats the starting law" in result.notes[-1]


def test_a_refuted_start_is_scored_but_only_its_repair_competes():
    result, rounds = evolved(parse_source(TANK.replace("u = 1\n", "u = level\n"), "tank.axiom"))
    assert (result.start.verdict, result.verdict) == ("refuted", "proved")
    assert result.start.mean > result.objective.mean
    assert rounds[0].axioms[1].role == "repair"


def test_a_faithful_run_has_one_untuned_proposal_a_round_and_chooses_by_j():
    result, rounds = evolved(tank(), faithful=True, rounds=8)
    axioms = [axiom for round_ in rounds for axiom in round_.axioms]
    assert [round_.candidates for round_ in rounds] == [1] * 8
    assert "tuner" not in {axiom.role for axiom in axioms}
    assert result.key == max((a for a in axioms if a.annealed is not None), key=lambda a: a.annealed).key


def test_the_ablations_leave_out_their_part():
    def axioms(ablation):
        result, rounds = evolved(tank(), faithful=True, rounds=6, ablation=ablation)
        return result, [axiom for round_ in rounds for axiom in round_.axioms]

    assert {a.parent for a in axioms("no-iteration")[1] if a.role == "radical"} == {"1.1"}
    assert not {a.role for a in axioms("no-consensus")[1]} & {"guardian", "consensus"}
    result, unchecked = axioms("no-verifier")
    assert (result.verdict, result.proof) == ("unknown", None)
    assert all(axiom.verdict is None for axiom in unchecked)


def test_a_time_limit_marks_the_run_as_not_repeatable():
    result, rounds = evolved(tank(), time_limit=1e-6, rounds=5)
    assert (len(rounds), result.repeatable) == (1, False)


def test_it_continues_from_a_given_law_within_the_size_limit():
    result, rounds = evolved(tank(), law="u = min(0.66 * level + 0.3, 20)", max_size=7, rounds=1)
    assert "given law" in [axiom.operator for axiom in rounds[0].axioms]
    assert result.size <= 7


def test_vector_and_scalar_controls_evolve_together():
    domain = parse_source(
        """
        domain rack
        state heat[4] = uniform(0, 9) in 0..9
        control fan[4] in 0..10
        control pump in 0..10
        fan = 1
        pump = 1
        load[4] ~ uniform(0, 9)
        next heat = load
        simulate 20 steps of 1
        metric miss = average(mean((fan - heat)^2) + (pump - mean(heat))^2)
        minimize miss
        """,
        "rack.axiom",
    )
    result, _ = evolved(domain, effort=0.3, rounds=3)
    assert result.objective.mean < result.start.mean / 20


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("minimize miss + effort / 2", "", "minimize"), ("u = 1\n", "u = levle\n", "did you mean 'level'")],
)
def test_a_domain_that_cannot_evolve_is_refused_at_once(old, new, message):
    with pytest.raises(InputError, match=message):
        Study(System(parse_source(TANK.replace(old, new), "t")))


def test_j_follows_the_papers_formulas():
    expected = 5 - 100 * math.exp(-1) - 150 * (1 - math.exp(-0.3)) * 2 + 100 * 0.6 * 0.5
    assert annealed(5, 2, violated=True, novelty=0.5, number=3, rounds=15) == pytest.approx(expected)
    assert annealed(11, 0, violated=True, novelty=1, number=9, rounds=15) == pytest.approx(
        11 - 20 * math.exp(-3)
    )
    assert (diversity(12, 10), diversity(40, 10)) == (0.4, 1)


def test_a_periodic_plant_gets_a_law_that_cannot_tell_when_the_run_ends():
    tower = load_domain("examples/tower.axiom")
    result, rounds = evolved(tower, rounds=4, seeds=4, effort=0.1)
    laws = [parse_law(axiom.law) for round_ in rounds for axiom in round_.axioms if axiom.objective]
    assert result.improved and not result.notes
    assert not any(reads_clock(*law.formulas, phases=conventions_of(tower).phases) for law in laws)


def test_a_law_can_lead_a_cycle_that_no_sensor_shows():
    domain = parse_source(
        """
        domain season
        param period = 70
        state sold = 0 in 0..100
        control stock in 0..100
        stock = 50
        demand ~ uniform(-1, 1)
        next sold = 50 + demand
        simulate 200 steps of 1
        metric miss = average((stock - 50 - 20 * sin(6.283 * t / period + 1) - demand)^2)
        minimize miss
        """,
        "season.axiom",
    )
    result, _ = evolved(domain, rounds=3, effort=0.2)
    assert result.objective.mean < 0.35  # the noise alone gives 1/3


def test_a_law_that_reads_the_clock_comes_with_a_warning():
    result, _ = evolved(
        parse_source(TANK.replace("miss + effort / 2", "gap") + "metric gap = average((u - t / 4)^2)", "t")
    )
    assert "scored only up to t = 40" in result.notes[-1]


def test_in_a_short_season_a_law_stops_buying_what_would_come_too_late():
    season = autoaxiom.parse("""
        state stock = 0 in 0..100
        state coming[3] = 0 in 0..10
        control buy in 0..10
        buy = 5
        demand ~ uniform(4, 6)
        next coming = [coming[1], coming[2], buy]
        next stock = clamp(stock + coming[0] - demand, 0, 100)
        simulate 20 steps of 1
        metric profit = total(2 * min(stock + coming[0], demand) - buy - 0.1 * stock)
        maximize profit""")
    best = autoaxiom.Study(season, seeds=16, effort=0.5).run(5, progress=False).best
    # Three wasted orders of 5 are 15.
    assert best.objective.mean > best.start.mean + 13


def test_a_proof_that_the_clock_ended_marks_the_run_as_not_repeatable(monkeypatch):
    monkeypatch.setattr(
        "autoaxiom.evolve.verifier.verify", lambda *a, **k: replace(verify(*a, **k), overran=True)
    )
    result, _ = evolved(tank(), rounds=1)
    assert not result.repeatable and "The clock ended a proof" in result.notes[-1]


def test_a_param_of_the_starting_law_is_tuned_even_as_a_frequency():
    domain = parse_source(
        """
        domain swing
        param omega = 0.6
        state x = 0 in -1000..1000
        state v = 0 in -1000..1000
        control push in -1..1
        push = sin(omega * t)
        next v = v + dt * (push - x - 0.5 * v)
        next x = x + dt * v
        simulate 600 steps of 0.1
        metric energy = average(v^2)
        maximize energy
        """,
        "swing.axiom",
    )
    result, _ = evolved(domain, effort=0.2, seeds=2, max_size=7)
    resonant = on_test_seeds(domain, "push = sin(t)")["objective"]["mean"]
    assert result.objective.mean > 0.98 * resonant > 2 * result.start.mean
