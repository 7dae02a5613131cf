"""Guards, tidying, mutation, tuning and pruning, each by itself."""

import random

import pytest

import autoaxiom
from autoaxiom.evolve.assignment import Assignment
from autoaxiom.evolve.benches import OwnBench
from autoaxiom.evolve.candidate import Candidate
from autoaxiom.evolve.conventions import conventions_of
from autoaxiom.evolve.examiner import Examiner
from autoaxiom.evolve.guards import apart, saturated, split, thinner_guards
from autoaxiom.evolve.options import LoopOptions
from autoaxiom.evolve.proposers.search import memory
from autoaxiom.evolve.proposers.search.draft import Draft
from autoaxiom.evolve.proposers.search.forms import PLAIN_FORMS, REMEMBERING_FORMS, swing_and_catch
from autoaxiom.evolve.proposers.search.mutations import (
    PLAIN_MUTATIONS,
    REMEMBERING_MUTATIONS,
    end_game,
    notch,
    reweigh,
)
from autoaxiom.evolve.proposers.search.shapes import Shapes
from autoaxiom.evolve.proposers.search.signals import Signals
from autoaxiom.evolve.sample import observe
from autoaxiom.evolve.state import Scale
from autoaxiom.evolve.tuning.budget import Stage, plan
from autoaxiom.evolve.tuning.directions import natural_directions
from autoaxiom.evolve.tuning.pruning import Standard, cuts, prune, round_constants
from autoaxiom.evolve.tuning.sturdiness import Sturdiness
from autoaxiom.evolve.tuning.template import filled, template_of
from autoaxiom.evolve.tuning.tidying import tidied
from autoaxiom.evolve.tuning.tuner import tune
from autoaxiom.evolve.verifier import Verifier
from autoaxiom.language.domain import Law
from autoaxiom.language.ir import sym, symbols
from autoaxiom.language.parser import parse_law
from autoaxiom.language.printer import show, show_law
from tests.support.evolving import TANK, tank

SEEDS = range(42, 62)
ARM = """
param target = 0.5
state angle = uniform(0.5, 2) in -1000..1000
state speed = 0 in -1000..1000
state shift = 0 in 0..3
control torque in -2..2
torque = clamp(if(speed > 1, 0, 2 * (target - angle)), -2, 2)
next speed = speed + dt * (torque - 4 * sin(angle) - 0.05 * speed)
next angle = angle + dt * speed
next shift = if(shift == 3, 0, shift + 1)
simulate 100 steps of 0.05
metric miss = average(abs(angle - target))
minimize miss
"""


OF_VECTORS = (reweigh, notch)
RANKING = """
aux size[12] in 1..9
aux worth[12] in 1..9
control priority[12] in -100..100
priority = clamp(-size, -100, 100)
size ~ uniform(1, 9)
worth ~ uniform(1, 9)
simulate 20 steps of 1
metric gain = average(sum(if(priority == max(priority), worth / size, 0)))
maximize gain
"""


def examiner_of(text):
    system = autoaxiom.parse(text)
    return Examiner(system.domain, OwnBench(system, False, Verifier()), len(SEEDS))


def candidate_of(examiner, text):
    candidate = apart(examiner.domain, parse_law(text))
    return candidate, observe(examiner, candidate.law, SEEDS[:4])


def line(law):
    return show_law(law).replace("\n", "; ")


@pytest.fixture(scope="module")
def drawn():
    """Gives the laws that a rewrite makes of one parent, with their first guesses, tidied."""
    examiner = examiner_of(ARM)
    domain = examiner.domain
    parent, sample = candidate_of(
        examiner, f"state f = 0; next f = 0.5 * (f + speed); {line(domain.law)} + 0.1 * f"
    )
    signals = Signals(sample, None, ["f"])

    def draw(rewrite, times=12):
        rng, laws = random.Random(1), []
        for _ in range(times):
            draft = Draft(domain, parent.core, rng)
            shapes = Shapes(sample, signals, domain.symbols["torque"], None, draft, rng, [sym("speed") ** 3])
            if (formula := rewrite(parent.core.rules["torque"], shapes)) is not None:
                draft.rule("torque", formula)
                core = filled(draft.core, draft.guesses.settings[0] if draft.guesses else [])
                laws.append(tidied(domain, saturated(domain, Candidate(core))))
        return examiner, laws

    return draw


@pytest.mark.parametrize(
    "mutation",
    [
        mutation
        for mutation in PLAIN_MUTATIONS + REMEMBERING_MUTATIONS
        if mutation.rewrite not in (*OF_VECTORS, end_game)
    ],
    ids=lambda m: m.rewrite.__name__,
)
def test_each_mutation_gives_new_laws_that_pass_tier_one(drawn, mutation):
    _, laws = drawn(mutation.rewrite)
    assert None not in laws
    assert len({candidate.law for candidate in laws}) >= 2


def test_a_long_run_gets_no_end_game(drawn):
    assert drawn(end_game)[1] == []


def test_a_swing_is_caught_where_its_angle_is_about_to_be():
    examiner = examiner_of(ARM.replace("(target - angle)", "-angle").replace("angle - target", "angle"))
    domain = examiner.domain
    parent, sample = candidate_of(examiner, line(domain.law))
    draft = Draft(domain, parent.core, rng := random.Random(1))
    formula = swing_and_catch(
        Shapes(sample, Signals(sample, None, []), domain.symbols["torque"], None, draft, rng)
    )
    condition, _, push = formula.args
    assert {"angle", "speed"} <= set(symbols(condition))
    assert {"angle", "speed"} <= set(symbols(push))


@pytest.mark.parametrize("rewrite", OF_VECTORS)
def test_each_mutation_of_a_ranking_gives_new_laws_that_pass_tier_one(rewrite):
    examiner, rng, laws = examiner_of(RANKING), random.Random(1), set()
    domain = examiner.domain
    parent, sample = candidate_of(examiner, line(domain.law))
    for _ in range(12):
        draft = Draft(domain, parent.core, rng)
        shapes = Shapes(sample, Signals(sample, 12, []), domain.symbols["priority"], None, draft, rng, [])
        draft.rule("priority", rewrite(parent.core.rules["priority"], shapes))
        core = filled(draft.core, draft.guesses.settings[0] if draft.guesses else [])
        laws.add(tidied(domain, saturated(domain, Candidate(core))).law)
    assert len(laws) >= 2


@pytest.mark.parametrize("mutation", REMEMBERING_MUTATIONS, ids=lambda m: m.rewrite.__name__)
def test_each_kind_of_memory_adds_a_state_and_is_proved(drawn, mutation):
    examiner, laws = drawn(mutation.rewrite, times=3)
    for candidate in laws:
        assert candidate.law.states.keys() - {"f"}
        assert examiner.proves(candidate.law), line(candidate.law)


@pytest.mark.parametrize("form", [*PLAIN_FORMS, *REMEMBERING_FORMS], ids=lambda form: form.__name__)
def test_no_form_reads_a_quantity_apart_from_its_set_point(drawn, form):
    _, laws = drawn(lambda _, shapes: form(shapes))
    for candidate in laws:
        assert "angle" not in line(candidate.law).replace("target - angle", "")


def test_an_integrator_stays_within_the_controls_range(drawn):
    for candidate in drawn(memory.add_integrator)[1]:
        assert show(candidate.law.nexts["integral"]).endswith(", -2, 2)")


@pytest.mark.parametrize(
    ("sensor", "error"),
    [("y + noise", "target - seen"), ("target - y + noise", "seen"), ("y - target + noise", "seen")],
)
def test_the_error_of_a_hidden_quantity_is_found_through_its_sensor(sensor, error):
    examiner = examiner_of(
        f"""
        param target = 5; hidden y = uniform(0, 10); aux seen; aux other; control u in 0..1; u = 0
        noise ~ uniform(-0.1, 0.1); other ~ uniform(0, 10); seen = {sensor}; next y = 10 - y
        simulate 20 steps of 1; metric miss = average((y - target)^2); minimize miss
        """
    )
    signals = Signals(observe(examiner, examiner.domain.law, SEEDS), None, [])
    assert [show(found) for found in signals.errors] == [error]


@pytest.mark.parametrize(
    ("text", "short"),
    [
        ("torque = 0.1 * (target - angle) + 0.1 * (target - angle)", "torque = 0.2 * (target - angle)"),
        ("torque = target - (target - angle)", "torque = target - (target - angle)"),
        ("state f = 0; next f = speed; k = 2 * speed; torque = k + 0 * f", "torque = 2 * speed"),
        (
            "state i = 0; next i = i + (target - angle); torque = i + 2 * (target - angle)",
            "state i = 0; error = target - angle; torque = i + 2 * error; next i = i + error",
        ),
    ],
)
def test_tidying_keeps_set_points_and_drops_what_nothing_reads(text, short):
    assert line(tidied(autoaxiom.parse(ARM).domain, Candidate(parse_law(text))).law) == short


def test_tidying_keeps_a_factor_of_one_only_where_it_converts_a_unit():
    kiln = autoaxiom.load("examples/kiln.axiom").domain
    assert line(tidied(kiln, Candidate(parse_law("power = 2 * (0.5 * error)"))).law) == "power = 1 * error"


def test_the_tuner_has_no_slot_for_a_cycle_of_the_plant_or_an_integrators_limits():
    domain = autoaxiom.load("examples/autoscaler.axiom").domain
    law = parse_law("state i = 7; next i = clamp(i + 0.1 * backlog, 1, 60); replicas = i + 3 * sin(t / 95)")
    assert template_of(Candidate(law), conventions_of(domain)).values.tolist() == [3, 0.1, 7]


def test_a_child_inherits_the_guard_that_repair_added():
    core = parse_law("u = 2 * level")
    guarded = split(tank(), parse_law("u = clamp(2 * level, if(level > 9, 3, 0), 20)"), core)
    child = saturated(tank(), guarded.around(parse_law("u = sqrt(level)")))
    assert show_law(child.law) == "u = clamp(sqrt(level), if(level > 9, 3, 0), 20)"
    thinner = {show_law(candidate.law) for candidate in thinner_guards(tank(), child)}
    assert {"u = min(sqrt(level), 20)", "u = clamp(sqrt(level), 0, 20)"} <= thinner


def test_a_law_with_states_sheds_only_what_lies_inside_its_controls_range():
    core = parse_law("state f = 0; next f = level; u = 2 * f")
    law = parse_law("state f = 0; next f = level; u = clamp(2 * f, if(level > 9, 3, 0), 20)")
    thinner = {show(each.law.rules["u"]) for each in thinner_guards(tank(), split(tank(), law, core))}
    assert thinner == {"clamp(2 * f, 0, 20)"}


def test_the_tuner_finds_the_optimum_and_leaves_the_guard_alone():
    examiner = examiner_of(TANK)
    candidate, sample = candidate_of(examiner, "u = clamp(0.1 * level + 4, 0, 20)")
    template = template_of(candidate, examiner.conventions)
    directions = natural_directions(template, sample, 0.5)
    tuned, trial = tune(examiner, template, directions, SEEDS, Stage(1, 300, 4, 20), random.Random(0))
    assert tuned.guard == candidate.guard
    assert trial.loss == pytest.approx(
        examiner.run(parse_law("u = 2 * level / 3 + 1 / 3"), SEEDS).loss, rel=1e-3
    )


def test_pruning_and_rounding_drop_only_what_does_not_pay():
    examiner = examiner_of(TANK)
    candidate, sample = candidate_of(
        examiner, "state f = 5; next f = 0.5 * (f + level); u = 0.66671234 * level + 0.00001 * f + 0.3331234"
    )
    trial = examiner.run(candidate.law, SEEDS)
    standard = Standard(trial, SEEDS, 4, trial.loss)
    pruned = prune(examiner, candidate, sample, standard, tries=20)
    assert show_law(round_constants(examiner, pruned, standard).law) == "u = 0.67 * level + 0.3"


def test_a_cut_is_refitted_to_do_the_work_of_what_it_drops():
    examiner = examiner_of(TANK)
    candidate, sample = candidate_of(examiner, "u = 0.5 * level + 0.25 * max(level, 0) + 1")
    assert any(show_law(cut) == "u = 0.75 * level + 1" for cut in cuts(candidate.core, sample)[:4])


def test_no_cut_leaves_a_divisor_without_its_floor():
    candidate, sample = candidate_of(examiner_of(TANK), "u = level + 2 / max(41 - t, 1)")
    divided = [show_law(cut) for cut in cuts(candidate.core, sample) if "/" in show_law(cut)]
    assert divided and all("/ max(" in text for text in divided)


def test_a_law_on_the_edge_of_a_collapse_is_charged_and_steps_back():
    examiner = examiner_of(
        "control u in 0..20; u = 0; simulate 1 steps of 1\n"
        "metric cost = final(if(u > 10, 100, 20 - u)); minimize cost"
    )
    scale = Scale(best=10, lead=10)
    edge = Sturdiness.measured(examiner, Candidate(parse_law("u = 9.99")), SEEDS)
    assert edge.fragility(scale) == pytest.approx(100 - 10.01 - 0.3)
    assert show_law(edge.retreated().law) == "u = 9.84"
    assert Sturdiness.measured(examiner, edge.retreated(), SEEDS).fragility(scale) == 0


def test_a_noisy_domain_is_tuned_on_more_seeds_in_a_round_twice_as_long():
    quiet, noisy = (plan(1e-3, LoopOptions(), noise=noise).polishing for noise in (0, 0.5))
    assert noisy.seeds >= 2 * quiet.seeds
    assert noisy.seeds * noisy.settings == pytest.approx(2 * quiet.seeds * quiet.settings, rel=0.05)


@pytest.mark.parametrize(
    ("rounds", "last_gain", "counts"),
    [
        (3, 1, [32, 7, 3]),
        (14, 0, [16, 7, 3]),
        (4, 1, [16, 7, 3]),
        (6, 1, [8, 4, 3]),
        (12, 6, [16, 7, 3]),
        (18, 6, [8, 4, 3]),
    ],
)
def test_a_search_narrows_as_it_stalls_and_later_if_it_gained_for_long(rounds, last_gain, counts):
    budget = plan(1e-5, LoopOptions(), noise=0, rounds=rounds, last_gain=last_gain)
    assert [stage.candidates for stage in (budget.screening, budget.deepening, budget.polishing)] == counts
    assert budget.screening.settings == plan(1e-5, LoopOptions(), noise=0).screening.settings


@pytest.mark.parametrize(
    ("formula", "seeds"),
    [
        ("sqrt(level) + level^2", 32),
        ("sin(t / 7)", 32),
        ("tanh(level)", 16),
        ("level^0.7", 8),
        ("level^0.7 * exp(level^0.3)", 4),
    ],
)
def test_a_law_that_costs_far_more_than_its_plant_is_tuned_on_fewer_seeds(formula, seeds):
    system, options, blank = autoaxiom.parse(TANK), LoopOptions(), Law({})
    budget = plan(4e-7, options, noise=0)
    assignment = Assignment(system, options, Verifier(), 1, budget, Scale(), None, blank)
    assert assignment.afforded(Stage(1, 100, 32, 64), parse_law(f"u = {formula}")) == Stage(1, 100, seeds, 64)
