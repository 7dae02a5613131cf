import json
import logging
import math

import pytest

from autoaxiom.simulate.statistics import sra
from autoaxiom_api.cli import output
from autoaxiom_api.cli.serve import _PlainLog
from autoaxiom_api.text import baseline_sra

HOSTILE = "[red]x[/nothing] :smile: \x1b]0;title\x07 \x9b2J\r\u202e"
SPELLED = r"[red]x[/nothing] :smile: \x1b]0;title\x07 \x9b2J\r\u202e"


def test_text_is_never_markup_or_an_escape(capsys):
    output.say(HOSTILE)
    output.table([HOSTILE], [[HOSTILE]], title=HOSTILE)
    output.note(HOSTILE)
    printed = capsys.readouterr()
    assert printed.out.count(SPELLED) == 4
    assert printed.err == SPELLED + "\n"


def test_text_cannot_forge_a_line_of_the_log():
    record = logging.makeLogRecord({"msg": f"{HOSTILE}\nERROR forged"})
    assert _PlainLog().format(record) == f"{SPELLED}\n    ERROR forged"


def test_a_progress_bar_keeps_text_as_text_and_leaves_standard_output_alone(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    with output.progress("round") as advance:
        advance(3, 15, HOSTILE)
    printed = capsys.readouterr()
    assert printed.out == ""
    assert "3/15" in printed.err and SPELLED in printed.err


def test_progress_in_a_log_is_a_few_lines(capsys):
    with output.progress("run") as advance:
        for done in range(5901):
            advance(done, 5900, "")
    lines = capsys.readouterr().err.splitlines()
    assert len(lines) == 20 and lines[-1] == "run 5900/5900"


def test_a_long_law_stays_on_one_line_in_a_pipe(capsys):
    law = "u = " + " + ".join(["backlog"] * 100)
    output.say(law)
    output.table(["law"], [[law]])
    assert capsys.readouterr().out.splitlines().count(law) == 2


def test_json_has_no_nan_or_infinity(capsys):
    output.print_json({"a": [math.nan, {"b": (math.inf, 0.1)}]})
    assert json.loads(capsys.readouterr().out) == {"a": [None, {"b": [None, 0.1]}]}


@pytest.mark.parametrize(
    ("mean", "ci95", "text"),
    [
        (3.66123, 0.1234, "3.661 ± 0.12"),
        (0.99991234, 0.000012, "0.999912 ± 1.2e-05"),
        (123456.7, 2345.6, "123,457 ± 2,346"),
        (0.0, 0.0, "0 ± 0"),
        (1.5, None, "1.5"),
        (None, None, "-"),
    ],
)
def test_an_estimate_shows_the_digits_that_its_interval_supports(mean, ci95, text):
    assert output.estimate({"mean": mean, "ci95": ci95}) == text


@pytest.mark.parametrize(
    ("sense", "best", "expected"),
    [("minimize", 2, 1), ("minimize", 4, 0), ("maximize", 4, 1), ("maximize", 2, 0)],
)
def test_the_legend_of_the_sra_says_where_the_best_baseline_lies(sense, best, expected):
    paper = 0 if sense == "minimize" else 9
    baselines = {"best": {"mean": best}, "failed": {"mean": None}, "paper": {"mean": paper}}
    assert baseline_sra({"sense": sense, "start": {"mean": 3}, "baselines": baselines}) == expected
    assert sra([best], [3], [best], sense).mean == expected
