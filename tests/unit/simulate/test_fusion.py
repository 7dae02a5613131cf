"""Fused code gives what the step kernel gives, to the last bit, faults and breaches included."""

import random
from pathlib import Path

import numpy as np
import pytest

from autoaxiom.domains import load_domain
from autoaxiom.language.domain import Law
from autoaxiom.language.parser import parse_law
from autoaxiom.language.printer import show
from autoaxiom.language.template import parametrize_all, slot
from autoaxiom.runtime.vector import WIDTH
from autoaxiom.simulate import cache, tiers
from autoaxiom.simulate.simulator import Simulator
from tests.support.expressions import BRANCHING, random_expr
from tests.support.simulation import from_text

ROOT = Path(__file__).parents[3]
ENDLESS = 10**12  # runs ahead, which earn any program its compiling
# Most operators are arithmetic here, so that many runs last, and some overflow.
ARITHMETIC = (
    "+",
    "-",
    "*",
    "*",
    "/",
    "neg",
    "abs",
    "min",
    "max",
    "clamp",
    "if",
    "<",
    ">=",
    "and",
    "or",
    "not",
)


@pytest.fixture
def compiled(monkeypatch):
    """The programs that were fused."""
    programs, fused = [], tiers.fused
    monkeypatch.setattr(tiers, "fused", lambda program, dt: programs.append(program) or fused(program, dt))
    return programs


def both_ways(domain, law, settings, seeds, monkeypatch, **options):
    with monkeypatch.context() as patch:
        patch.setattr(tiers, "can_fuse", lambda program: False)
        interpreted = Simulator(domain, **options).scores(law, settings, seeds)
    fused = Simulator(domain, **options).scores(law, settings, seeds, ENDLESS)
    np.testing.assert_array_equal(fused.figures, interpreted.figures)
    assert fused.failures == interpreted.failures
    return fused


def random_case(rng):
    pool = rng.choice([ARITHMETIC, ARITHMETIC, BRANCHING, None])

    def formula(*names, size=7, gives="real"):
        return show(random_expr(rng, names, size, gives=gives, operators=pool))

    def perhaps(line):
        return line if rng.random() < 0.3 else ""

    guarded = rng.choice(["{}", "clamp({}, -4, 4)", "1e60 * ({})", "if(x > w, {}, 1)"])
    domain = from_text(f"""
        param p = 2 in 1..3
        state x = 1 in -5..5
        state y = uniform(-1, 1) in -1e6..1e6
        state z = 0 in {rng.choice(["-5..5", "-2..2", "-9..9"])}
        control u in -20..20
        u = 0
        w ~ normal(0, 1)
        k ~ poisson({rng.choice(["3", "min(abs(x), 20)"])})
        next x = {guarded.format(formula("x", "u", "w", "p"))}
        next z = x
        state q = 0.3 in -2..2
        next q = 0.5 * q
        next y = {formula("x", "y", "k", "t")}
        {perhaps(f"always({formula('x', 'u', gives='bool')})")}
        {perhaps(f"monitor({formula('y', 'w', gives='bool')})")}
        {perhaps("eventually(x > 2)")}
        {perhaps("until(x * w > 3)")}
        simulate 12 steps of 0.5
        metric a = average({formula("x", "y", "z", "u")})
        metric b = {rng.choice(["peak(u)", "final(y)", "total(x)", "quantile(z, 0.7)"])}
        minimize a + b
    """)
    memory = f"state m = 0; next m = {formula('m', 'x')}; " if rng.random() < 0.5 else ""
    law = parse_law(f"{memory}u = {formula('x', 'y', *'m' * bool(memory), size=11)}")
    (rule,), values = parametrize_all([law.rules["u"]], lambda node, index: node.op != "^")
    return domain, Law({"u": rule}, law.states, law.nexts), values


def test_random_loops_score_and_fail_alike(compiled, monkeypatch):
    rng, kinds, cases = random.Random(17), set(), 150
    for _ in range(cases):
        domain, law, values = random_case(rng)
        factors = [1, 0.5, -1, 0, 3, 1e-3, 1e200, np.inf]
        settings = {slot(at): [value * f for f in factors] for at, value in enumerate(values.tolist())}
        seeds = range(rng.choice([1, 2, 4, 8, 21]) if settings else 21)
        scores = both_ways(domain, law, settings, seeds, monkeypatch, robust=rng.random() < 0.5)
        kinds |= {failure and failure.kind for failure in scores.failures}
    assert len(compiled) == cases
    assert kinds == {None, "fault", "assumption", "red_line", "monitor", "eventually"}


def test_random_loops_score_alike_whether_or_not_their_worlds_are_kept(monkeypatch):
    rng = random.Random(3)
    for _ in range(150):
        domain, law, values = random_case(rng)
        settings = {slot(at): [value] for at, value in enumerate(values.tolist())}
        replayed = Simulator(domain).scores(law, settings, range(5))
        with monkeypatch.context() as patch:
            patch.setattr(cache, "BUDGET", 0)
            whole = Simulator(domain).scores(law, settings, range(5))
        np.testing.assert_array_equal(replayed.figures, whole.figures)
        assert replayed.failures == whole.failures


LOOPS = [path for path in sorted(ROOT.glob("benchmarks/loops/*.axiom")) if "series" not in path.read_text()]
FILES = [*LOOPS, ROOT / "examples/autoscaler.axiom"]


@pytest.mark.parametrize("name", [*FILES, "software", "allocation"], ids=lambda name: Path(name).stem)
def test_real_domains_score_alike(name, compiled, monkeypatch):
    domain = load_domain(name)
    for law in (domain.law, *domain.baselines.values()):
        both_ways(domain, law, {}, range(2 * WIDTH + 1), monkeypatch)
    assert compiled


def test_a_law_is_compiled_once_and_only_when_it_has_run_enough(compiled):
    simulator = Simulator(load_domain(ROOT / "examples/autoscaler.axiom"))
    (rule,), _ = parametrize_all([parse_law("replicas = 0.1 * seen").rules["replicas"]], lambda *_: True)
    law = Law({"replicas": rule})
    first = simulator.sweep(law, {"#0": [0.1]}, range(100))[0]
    assert not compiled
    for gain in np.linspace(0.05, 0.1, 200):
        last = simulator.sweep(law, {"#0": [gain]}, range(100))[0]
    assert len(compiled) == 1
    np.testing.assert_array_equal(last.objective, first.objective)
