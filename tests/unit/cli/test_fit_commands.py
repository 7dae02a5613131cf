import json
import math
import signal

import pytest

from autoaxiom.regress.problem import Meter
from autoaxiom_api.cli import main

ROWS = [(1 + i / 4, 2 + (7 * i % 11) / 2) for i in range(30)]
CLEAN = "mass (kg),v,energy\n" + "".join(f"{m},{v},{m * v * v / 2}\n" for m, v in ROWS)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data.csv").write_text(CLEAN)
    return lambda *arguments: (main(list(arguments)), *capsys.readouterr())


def test_a_european_file_gives_the_formula_of_a_clean_one(run, tmp_path):
    saved = "\ufeffCrash tests;;\r\n\r\n" + CLEAN.replace(",", ";").replace(".", ",") + ";;\r\n4;;9\r\n"
    (tmp_path / "saved.csv").write_text(saved, encoding="utf-8")
    clean = json.loads(run("fit", "data.csv", "--json")[1])
    status, out, err = run("fit", "saved.csv", "--json")
    assert status == 0 and "dropped 1 row of 31" in err
    assert json.loads(out)["formula"] == clean["formula"]
    assert (clean["variables"], clean["rows"], clean["r2"]) == ({"mass": "mass (kg)", "v": "v"}, 30, 1)
    assert {"sympy", "front", "seconds"} <= set(clean)


def test_fit_saves_draws_and_exports_and_predict_warns(run, tmp_path):
    status, out, _ = run(
        "fit", "data.csv", "--save", "f.json", "--plot", "f.png", "--export", "f.c", "--export", "f.py"
    )
    assert status == 0 and out.startswith("energy = ") and "mass is the column 'mass (kg)'" in out
    assert (tmp_path / "f.png").read_bytes().startswith(b"\x89PNG")
    assert "double" in (tmp_path / "f.c").read_text() and "def " in (tmp_path / "f.py").read_text()
    (tmp_path / "new.csv").write_text("v,mass (kg)\n4,2\n100,2\n,3\n")
    status, out, err = run("predict", "f.json", "new.csv")
    assert out.splitlines() == [
        "mass (kg),v,predicted energy,outside",
        "2.0,4.0,16.0,0",
        "2.0,100.0,10000.0,1",
        "3.0,,,0",
    ]
    assert status == 0 and "1 of 3 rows lie outside" in err
    assert json.loads(run("predict", "f.json", "new.csv", "--json")[1])["predictions"] == [16, 10000, None]


def test_one_row_is_enough_to_predict(run, tmp_path):
    run("fit", "data.csv", "--save", "f.json")
    (tmp_path / "new.csv").write_text("mass (kg),v,energy\n2,4,\n")
    assert json.loads(run("predict", "f.json", "new.csv", "--json")[1])["predictions"] == [16]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fit", "absent.csv"], "absent.csv"),
        (["fit", "data.csv", "--target", "enrgy"], "did you mean 'energy'"),
        (["fit", "data.csv", "--operators", "+,erf"], "'erf' is not an operator"),
        (["fit", "data.csv", "--unit", "v"], "COLUMN=UNIT"),
        (["fit", "data.csv", "--time-limit", "0"], "--time-limit"),
        (["fit", "data.csv", "--plot", "f.doc"], ".png"),
        (["fit", "data.csv", "--save", "data.csv"], "overwrite the data"),
        (["predict", "data.csv", "data.csv"], "not JSON"),
    ],
)
def test_bad_input_is_one_message(run, arguments, message):
    status, out, err = run(*arguments)
    assert (status, out) == (2, "") and message in err


def test_a_model_with_its_options_and_a_band(run):
    model = ["--model", "k*mass^p*v^q + c", "--guess", "k=1", "--bound", "p=0..", "--fix", "c=0"]
    status, out, _ = run("fit", "data.csv", *model, "--save", "f.json", "--plot", "f.svg")
    assert status == 0 and "Constants of k * mass^p * v^q + c" in out and "fixed" in out
    shown = json.loads(run("predict", "f.json", "data.csv", "--band", "--json")[1])
    assert shown["low"] + shown["high"] == pytest.approx([m * v * v / 2 for m, v in ROWS] * 2)


def test_a_requirement_that_fails_is_a_no(run):
    status, _, err = run(
        "fit", "data.csv", "--model", "k*v", "--target", "energy", "--monotone", "v=decreasing"
    )
    assert status == 1 and "is not decreasing in v" in err


def test_several_targets_get_a_formula_each(run, tmp_path):
    (tmp_path / "two.csv").write_text("x,a,b\n" + "".join(f"{x},{2 * x},{x * x}\n" for x in range(1, 9)))
    _, out, _ = run(
        "fit", "two.csv", "--target", "a", "--target", "b", "--save", "f.json", "--export", "f.tex"
    )
    assert "a = 2 * x\n" in out and "b = x^2\n" in out and (tmp_path / "f-2.tex").exists()
    assert run("predict", "f.json", "two.csv", "--target", "b")[1].splitlines()[3] == "3.0,9.0,0"


def test_files_are_written_before_anything_is_printed(run, tmp_path, monkeypatch):
    def closed(_):
        raise BrokenPipeError

    monkeypatch.setattr("autoaxiom_api.cli.fit.show_fit", closed)
    run("fit", "data.csv", "--save", "f.json")
    assert json.loads((tmp_path / "f.json").read_text())["r2"] == 1


def test_ctrl_c_saves_the_best_so_far_and_the_fit_goes_on_from_it(run, tmp_path, monkeypatch):
    def interrupt(meter, leader):
        report(meter, leader)
        signal.raise_signal(signal.SIGINT)

    rows = "".join(f"{m},{v},{m * v + math.sin(9 * m * v)}\n" for m, v in ROWS)
    (tmp_path / "hard.csv").write_text("m,v,y\n" + rows)
    report = Meter.report
    with monkeypatch.context() as patch:
        patch.setattr(Meter, "report", interrupt)
        status, out, err = run(
            "fit", "hard.csv", "--save", "f.json", "--operators", "+ *", "--evaluations", "200000"
        )
    saved = json.loads((tmp_path / "f.json").read_text())
    assert status == 130 and saved["interrupted"] and saved["formula"] in out and "/100" in err
    again = json.loads(run("fit", "hard.csv", "--resume", "f.json", "--evaluations", "100", "--json")[1])
    assert again["r2"] >= saved["r2"] - 1e-9 > 0.99 and again["options"]["operators"] == ["+", "*"]
