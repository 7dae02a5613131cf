"""However a log was saved, it comes out on the same grid."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autoaxiom.errors import InputError
from autoaxiom.identification.logs.resampling import on_a_grid
from tests.support.logs import recording

ROWS = 40
PLAIN = pd.DataFrame(
    {"time": 60.0 * np.arange(ROWS), "u": np.arange(ROWS) // 5 % 2, "y": np.arange(ROWS) / 4}
)
# The clocks go forward within these 40 minutes.
MOMENTS = pd.Timestamp("2024-03-31 00:40", tz="UTC") + pd.to_timedelta(PLAIN.time, "s")
LATE = MOMENTS + pd.Timedelta(days=1, hours=23)  # from 1 to 2 April


def grid(log, step=None, drivers=("u",), **options):
    return on_a_grid(recording(log, **options), drivers, ["y"], step)


def prometheus(*labels):
    seconds = 1.7e9 + PLAIN.time
    result = [
        {"metric": metric, "values": list(zip(seconds, PLAIN[name].astype(str), strict=True))}
        for metric, name in zip(labels, "uy", strict=True)
    ]
    return json.dumps({"status": "success", "data": {"resultType": "matrix", "result": result}})


FORMS = {
    "zones": PLAIN.assign(time=MOMENTS.dt.tz_convert("Europe/Berlin")),
    "epoch milliseconds": PLAIN.assign(time=(1.7e12 + 1000 * PLAIN.time).astype(int)),
    "day first": PLAIN.assign(time=LATE.dt.strftime("%d/%m/%Y %H:%M")),
    "month first": PLAIN.assign(time=LATE.dt.strftime("%m/%d/%Y %I:%M:%S %p")),
    "date and clock": PLAIN.assign(time=LATE.dt.strftime("%H:%M:%S"), day=LATE.dt.strftime("%Y-%m-%d")),
    "clock past midnight": PLAIN.assign(time=LATE.dt.strftime("%H:%M")),
    "newest first": PLAIN[::-1],
    "repeated": pd.concat([PLAIN[:9], PLAIN[8:9].assign(y=-1), PLAIN[8:]]),
    "switches": PLAIN.assign(u=PLAIN.u.map({0: "OFF", 1: "ON"})),
    "long": PLAIN.assign(time=MOMENTS).melt("time", var_name="tag").assign(quality="Good"),
    "long, on change": PLAIN.melt("time").query("variable == 'y' or time % 300 == 0").sort_values("time"),
    "long, with decimal commas": PLAIN.assign(time=MOMENTS)
    .melt("time")
    .to_csv(index=False, sep=";", decimal=","),
    "spreadsheet dates": PLAIN.assign(time=45382 + PLAIN.time / 86400).rename(columns={"time": "date"}),
    "semicolons": PLAIN.to_csv(index=False, sep=";", decimal=","),
    "prometheus": prometheus({"__name__": "u", "job": "a"}, {"__name__": "y"}),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_grid(form):
    log = grid(FORMS[form])
    assert (log.dt, log.runs) == (60, [(0, ROWS)])
    assert log.drivers["u"].tolist() == PLAIN.u.tolist() and log.sensors["y"].tolist() == PLAIN.y.tolist()


def test_what_was_changed_is_said():
    assert grid(PLAIN).notes == []
    assert "in order of time" in grid(FORMS["newest first"]).notes[0]
    assert "dropped 2" in " ".join(grid(pd.concat([PLAIN[:9], PLAIN[8:]])).notes)
    assert "day first" in grid(FORMS["day first"]).notes[0]
    assert "a row is a step" in grid(PLAIN[["u", "y"]]).notes[0]
    assert "dropped 3 rows from before" in grid(PLAIN.assign(u=PLAIN.u[3:])).notes[-1]
    bad = grid(PLAIN.assign(y=PLAIN.y.astype(object).mask(PLAIN.index == 7, "Bad Input")))
    assert np.flatnonzero(np.isnan(bad.sensors["y"])).tolist() == [7] and "'Bad Input'" in bad.notes[0]


def test_series_of_one_metric_are_told_apart_by_their_labels():
    names = recording(prometheus({"__name__": "up", "pod": "a"}, {"__name__": "up", "pod": "b"})).sources
    assert {'up{pod="a"}', 'up{pod="b"}'} <= set(names)


def test_a_short_gap_is_bridged_and_a_long_one_ends_a_run():
    log = grid(PLAIN.drop([5, 6, *range(15, 28)]))
    assert log.runs == [(0, 15), (15, 27)] and np.flatnonzero(np.isnan(log.sensors["y"])).tolist() == [5, 6]
    assert log.places.tolist() == [*range(5), *range(7, 27)]


@pytest.mark.parametrize("labels", [{}, {"batch": ["a"] * ROWS + ["b"] * ROWS}])
def test_runs_are_told_by_a_column_or_by_a_clock_that_starts_again(labels):
    assert grid(pd.concat([PLAIN, PLAIN]).assign(**labels)).runs == [(0, ROWS), (ROWS, 2 * ROWS)]


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.floats(0.5, 1.5), min_size=40, max_size=60))
def test_uneven_steps_keep_a_straight_line_and_a_controls_total(gaps):
    times = np.cumsum([0, *gaps])
    control = np.arange(len(times)) % 3.0
    log = grid(pd.DataFrame({"t": times, "u": control, "y": 2 * times}), step=2.3)
    seen = np.isfinite(log.sensors["y"])[:-1]
    assert log.sensors["y"][:-1][seen] == pytest.approx(4.6 * np.arange(log.rows - 1)[seen])
    total = np.interp(2.3 * (log.rows - 2), times, np.cumsum([0, *(control[:-1] * gaps)]))
    assert 2.3 * log.drivers["u"][:-2].sum() == pytest.approx(total) and "resampled" in log.notes[-1]


@pytest.mark.parametrize(
    ("log", "step", "message"),
    [
        (
            PLAIN.assign(time=MOMENTS.astype(str).mask(PLAIN.index == 3, "2024-13-45")),
            None,
            "line 5, column 'time'",
        ),
        (PLAIN.assign(time=0), None, "no two readings at different times"),
        (PLAIN.assign(u="idle"), None, "does not hold numbers"),
        (PLAIN.assign(y=1e200), None, "beyond"),
        (PLAIN[:5], None, "no stretch of 8 steps"),
        (PLAIN, 1e-9, "more than 1,000,000 steps"),
        ('{"status": "error"}', None, "not the answer to a Prometheus range query"),
        ('{"data": {"result": []}}', None, "matched nothing"),
    ],
)
def test_a_log_that_cannot_be_used_is_refused_with_the_cause(log, step, message):
    with pytest.raises(InputError, match=message):
        grid(log, step)
