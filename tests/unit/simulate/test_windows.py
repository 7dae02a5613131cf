import numpy as np
import pytest

from autoaxiom.errors import InputError
from autoaxiom.simulate.seeds import seed_set
from tests.support.simulation import from_text, run

REPLAY = """
series row = "log.csv" column "row"
series twice = "log.csv" column "twice"
control u
u = row
simulate 10 steps of 1
metric last = final(u)
metric mean = average(row)
metric apart = peak(abs(twice - 2 * u))
"""


def recorded(rows, offset=0):
    return from_text(
        REPLAY, log="row,twice\n" + "".join(f"{n + offset},{2 * (n + offset)}\n" for n in range(rows))
    )


def rows_seen(domain, name):
    metrics = run(domain, seeds=seed_set(name, 100)).metrics
    assert (metrics["mean"] == metrics["last"] - 4.5).all()
    assert not metrics["apart"].any()
    return {int(last) - back for last in metrics["last"] for back in range(10)}


@pytest.mark.parametrize("rows", [20, 29, 30, 41, 100])
def test_test_seeds_replay_rows_that_no_other_seed_saw(rows):
    search, choice, test = (rows_seen(recorded(rows), name) for name in ("search", "choice", "test"))
    assert not test & (search | choice)
    assert search | choice | test == set(range(rows))
    assert rows < 30 or not search & choice


def test_each_seed_has_its_own_window():
    assert len(np.unique(run(recorded(1000)).metrics["last"])) == 100


def test_other_data_under_the_same_name_is_another_world():
    assert (run(recorded(50, offset=7)).metrics["last"] == run(recorded(50)).metrics["last"] + 7).all()


def test_a_series_too_short_to_hold_rows_back_is_refused():
    with pytest.raises(InputError, match="at most 9 steps"):
        run(recorded(19))
