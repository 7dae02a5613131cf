"""The first cases of `benchmarks/fuzz.py`."""

import pytest

from tests.support.damage import READERS, attempt


@pytest.mark.parametrize("kind", READERS)
def test_damaged_input_is_read_or_refused(kind):
    outcomes = {attempt(kind, 0, number, seconds=60, megabytes=300) for number in range(40)}
    assert outcomes == {"read", "refused"}
