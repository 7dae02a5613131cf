import subprocess
import sys

import pytest

LEAN = """
import sys
import autoaxiom.evolve.tuning
assert "scipy.stats" not in sys.modules
from scipy import stats
assert stats.norm.cdf(0) == 0.5
"""
LOADED = """
import sys
import scipy.stats as before
import autoaxiom.evolve.tuning
assert sys.modules["scipy.stats"] is before
"""


@pytest.mark.parametrize("program", [LEAN, LOADED], ids=["not loaded", "loaded already"])
def test_the_tuner_leaves_scipy_stats_as_it_was(program):
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert ended.returncode == 0, ended.stderr
