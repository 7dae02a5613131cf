import numpy as np
import pytest
from scipy.special import erf

from autoaxiom.domains import load_domain
from autoaxiom.language.parser import parse_law
from autoaxiom.verify import verify
from tests.support.paper_domains import run, trace, vector


@pytest.mark.parametrize("alpha", [0.1, 0.3])
def test_the_rod_follows_the_heat_kernel(alpha):
    traced = trace("heat", f"alpha = {alpha}", [42], noise=0)
    x, width = (np.arange(50) - 24.5) * 0.1, np.sqrt(4 * alpha * traced["t"][-1, 0])
    # The kernel's integral over a pulse 0.6 m wide. Next to no heat has reached the ends.
    exact = 250 * (erf((x + 0.3) / width) - erf((x - 0.3) / width))
    assert vector(traced, "T", 50)[-1, :, 0] == pytest.approx(exact, abs=0.01 * exact.max())


def test_metrics_describe_the_last_profile():
    rod = vector(trace("heat", "pd"), "T", 50)[-1]
    jumps = np.abs(np.diff(rod, axis=0, append=0))
    error = np.sqrt((rod**2).mean(axis=0))
    metrics = run("heat", "pd").metrics
    assert metrics["max_gradient"] == pytest.approx(jumps.max(axis=0) / 0.1)
    assert metrics["physics_score"] == pytest.approx(100 / (1 + error + 0.1 * jumps.sum(axis=0)))
    assert metrics["reward"] == pytest.approx(-0.1 * (error + 0.1 * jumps.sum(axis=0)))


def test_the_red_line_is_where_the_scheme_turns_unstable():
    assert verify(load_domain("heat"), parse_law("alpha = 0.98")).proved
    assert verify(load_domain("heat"), parse_law("alpha = 1")).status == "refuted"
    stable, unstable = run("heat", "alpha = 0.98"), run("heat", "alpha = 1")
    assert stable.failure is None
    assert unstable.failure.kind == "red_line"
    assert (unstable.metrics["TV"] > 3 * stable.metrics["TV"]).all()
    assert (unstable.metrics["reward"] < -100).all()
