"""A run that is undefined names the expression at fault."""

import pytest

import autoaxiom
from autoaxiom.errors import AutoAxiomError
from tests.support.commands import TANK


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("aux gap\ngap = 1 / (level - 5)", "'1 / (level - 5)' divides by zero"),
        # Only the last of these is ever undefined on the branch that is taken.
        ("state z = 0\nnext z = 2 / (level + 1) + if(t > 0, 1 / t, 0) + sqrt((t - 9)^-2)", "(t - 9)^-2"),
        ("state z = 0\nder z = log(20 - t)", "'log(20 - t)' has an argument for which log is not defined"),
        ("state v[3] = 1\nnext v = v - 1 + 0 / v", "'0 / v' divides by zero"),
        ("metric m = total(exp(20 * t))", "'exp(20 * t)' overflows"),
        ("metric m = total((3 - t)^0.5)", "'(3 - t)^0.5' has a base that is not positive"),
        ("metric m = total(clamp(1, t, 3))", "'clamp(1, t, 3)' has crossed bounds"),
        ("state z = 2\nnext z = z * z / (level + 1)^0", "it is computed from 'z * z / (level + 1)^0'"),
    ],
)
def test_a_simulation_names_it(lines, cause):
    assert cause in autoaxiom.parse(TANK + lines).simulate(seeds=2).failure.message


def test_an_evolution_names_it_in_a_sensor_and_in_a_rival():
    sensed = autoaxiom.parse(
        TANK.replace("valve = 0.3", "aux gap\ngap = 1 / (level - 5)\nvalve = clamp(gap, 0, 1)")
    )
    with pytest.raises(AutoAxiomError, match=r"'1 / \(level - 5\)' divides by zero"):
        autoaxiom.Study(sensed, seeds=4, effort=0.01).run(1).conclude()
    rivalled = autoaxiom.parse(TANK + "baseline wild { valve = 1 / (level - 5) }")
    result = autoaxiom.Study(rivalled, seeds=4, effort=0.01).run(1).best
    assert result.baselines["wild"].failure.endswith("'1 / (level - 5)' divides by zero")


def test_a_verdict_looks_inside_the_sensor():
    verdict = autoaxiom.parse(TANK + "aux gap\ngap = 1 / level").verify("valve = clamp(gap, 0, 1)")
    assert verdict.message.endswith("'1 / level', in 'gap', divides by zero.")
