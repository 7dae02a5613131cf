"""`identify`, and `predict` with a domain."""

import csv

import pytest

from tests.support.commands import command
from tests.support.logs import OVEN, QUICK, oven_log

SENSOR = '=T "$a$" [bold]'
ROLES = ("--control", "power", "--sensor", SENSOR)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    oven_log(150).rename(columns={"temp": SENSOR}).to_csv("log.csv", index=False)
    oven_log(150).to_csv("plain.csv", index=False)
    (tmp_path / "oven.axiom").write_text(OVEN)
    return tmp_path


def test_a_log_becomes_a_file_that_predict_verify_and_export_take(folder):
    found = command("identify", "log.csv", *ROLES, "--effort", QUICK, "-o", "m.axiom", "--json").json()
    assert found["source"] == (folder / "m.axiom").read_text() and found["rmse"][SENSOR] < 0.2 < found["size"]
    run = command("predict", "m.axiom", "log.csv", "--warmup", 20, "--plot", "run.svg", "--json").json()
    assert len(run["predicted"][SENSOR]) == 150 and run["rmse"][SENSOR] < 0.2
    assert "running freely" in (folder / "run.svg").read_text()
    header, *rows = csv.reader(command("predict", "m.axiom", "log.csv").text().splitlines())
    assert len(rows) == 150 and header[0] == "time" and not header[1].startswith("=")
    assert "return" in command("export", "m.axiom", "--to", "c").text()


def test_a_calibration_prints_its_params_and_a_domain_may_be_json(folder):
    roles = ("--control", "power", "--sensor", "temp", "--effort", 0.1)
    assert (
        "standard error"
        in command("identify", "plain.csv", *roles, "--model", "oven.axiom", "-o", "m.axiom").text()
    )
    (folder / "m.json").write_text(command("export", "m.axiom", "--to", "json").text())
    assert command("predict", "m.json", "plain.csv", "--json").json()["rmse"]["temp"] < 0.2


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("identify", "log.csv"), "--sensor"),
        (("identify", "log.csv", *ROLES, "-o", "log.csv"), "overwrite the data"),
        (
            ("identify", "log.csv", *ROLES, "--model", "oven.axiom", "-o", "oven.axiom"),
            "overwrite your model",
        ),
        (("identify", "log.csv", *ROLES, "--model", "oven.axiom"), "it has: temp"),
        (("identify", "log.csv", *ROLES, "--step", 0), "--step"),
        (("predict", "oven.axiom", "log.csv"), "no column for a sensor"),
        (("predict", "oven.axiom", "plain.csv", "--warmup", 150), "lower --warmup"),
        (("predict", "oven.axiom", "plain.csv", "--band"), "for a saved fit"),
        (("predict", "queueing", "plain.csv"), "runs on the plant"),
    ],
)
def test_bad_input_gets_one_message(folder, words, message):
    assert message in command(*words).refusal()
