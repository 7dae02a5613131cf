"""What holds for each of these five domains and their priced variants."""

import numpy as np
import pytest

from autoaxiom.domains import load_domain
from autoaxiom.language.check import check_law
from autoaxiom.verify import verify
from tests.support.paper_domains import run

PRICED = {
    "software-priced": ("eta", np.linspace(0.1, 1, 19), "proportional"),
    "heat-priced": ("alpha", np.linspace(0.05, 0.95, 19), "alpha = min(0.98, 0.0002 * grad_max)"),
    "allocation-priced": ("AF", np.geomspace(1, 100, 19), "min_min"),
}
NAMES = ["software", "heat", "allocation", "softrobot", "molecular", *PRICED]


@pytest.mark.parametrize("name", NAMES)
def test_the_starting_law_is_proved_and_keeps_every_assumption(name):
    domain = load_domain(name)
    assert verify(domain, domain.law).proved
    assert run(name).failure is None


@pytest.mark.parametrize("name", NAMES)
def test_every_baseline_passes_tier_1_and_earns_a_reward(name):
    domain = load_domain(name)
    assert "paper" in domain.baselines
    for baseline, law in domain.baselines.items():
        assert check_law(domain, law, baseline=True) == []
        assert np.isfinite(run(name, baseline, range(4)).metrics["reward"]).all()


@pytest.mark.parametrize("name", NAMES)
def test_a_seed_is_the_same_world_in_any_company(name):
    together, alone = run(name, "paper", range(40, 51)).objective, run(name, "paper", [42]).objective
    assert together[2] == alone[0]
    assert len(set(together)) > 1


@pytest.mark.parametrize("name", PRICED)
def test_in_a_priced_variant_feedback_clearly_beats_every_constant(name):
    control, values, feedback = PRICED[name]
    best = min(run(name, f"{control} = {value}").objective.mean() for value in values)
    assert run(name, feedback).objective.mean() < 0.9 * best
