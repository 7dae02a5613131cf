"""The worked example of a user's own simulator, built as a wheel and found through its entry point."""

import subprocess
import sys
from pathlib import Path

import pytest

from autoaxiom.domains import load_domain, simulator_for
from autoaxiom.errors import InputError
from tests.support.simulation import run

EXAMPLE = Path(__file__).parents[2] / "examples/carwash"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A wheel of pure Python is installed by unpacking it."""
    folder = tmp_path_factory.mktemp("site")
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(build, cwd=EXAMPLE, check=True, capture_output=True)
    subprocess.run([sys.executable, "-m", "zipfile", "--extract", *folder.glob("*.whl"), folder], check=True)
    return folder


def test_the_plant_must_be_installed():
    with pytest.raises(InputError, match="'carwash' is not installed"):
        simulator_for(load_domain(EXAMPLE / "carwash.axiom"))


def test_once_installed_it_runs_like_any_domain(site, monkeypatch):
    monkeypatch.syspath_prepend(site)
    domain = load_domain(EXAMPLE / "carwash.axiom")
    few, start, many = (run(domain, f"bays = {n}", seeds=range(20)) for n in (1, 4, 8))
    assert few.metrics["lost"].mean() > 0.5 > start.metrics["lost"].mean() > many.metrics["lost"].mean()
    assert (few.failure.kind, start.failure) == ("red_line", None)
    assert start.objective == pytest.approx(start.metrics["lost"] + 0.05 * 4)
    assert run(domain, seeds=[13], engine="simpy").objective[0] == start.objective[13]
