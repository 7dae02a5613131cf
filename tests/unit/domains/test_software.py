import pytest

from autoaxiom.domains import load_domain
from tests.support.paper_domains import run, trace, vector


def test_complexity_settles_where_rot_balances_refactoring():
    value = {symbol.name: symbol.value.value for symbol in load_domain("software").with_role("param")}
    traced = trace("software", "eta = 0.5", range(300), tidy=0.4)
    added = vector(traced, "demand", 10)[0] * (value["rot"] + value["debt"] * 0.5**8)
    settled = vector(traced, "complexity", 10)[-1]
    assert (settled / (added / (0.4 * 0.25))).mean() == pytest.approx(1, abs=0.02)


def test_haste_trades_quality_for_progress():
    steady, hasty = run("software", "eta = 0.7").metrics, run("software", "eta = 1").metrics
    for name in ("progress_rate", "error_rate", "sd_complexity", "W_H"):
        assert (hasty[name] > steady[name]).all()


def test_the_physics_score_is_made_of_the_averages():
    m = run("software", "agile").metrics
    expected = 100 * m["progress_rate"] * (1 - m["error_rate"]) * (1 - m["sd_complexity"])
    assert m["physics_score"] == pytest.approx(expected)
