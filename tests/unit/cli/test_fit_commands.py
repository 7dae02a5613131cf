import json

import pytest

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
