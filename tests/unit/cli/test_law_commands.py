import json
import runpy

import pytest
import sympy
import z3

from autoaxiom.domains import builtin_names, source_of
from tests.support.commands import TANK, command
from tests.support.proving import EXAMPLES, LOOPS

UNSAFE = "valve = level / 5"


@pytest.fixture
def tank(tmp_path):
    path = tmp_path / "my tank.axiom"
    path.write_bytes(TANK.replace("\n", "\r\n").encode("utf-8-sig"))
    return path


def test_verify_answers_0_only_for_a_proof(tank):
    assert command("verify", tank, "--json").json()["verdict"] == "proved"
    refuted = command("verify", tank, "--law", UNSAFE, "--json").json(status=1)
    assert (refuted["verdict"], refuted["tier"]) == ("refuted", 2)
    assert refuted["counterexample"]["level"] > 5
    assert {"obligation", "pointer", "seconds"} <= set(refuted)
    rejected = command("verify", tank, "--law", "valve = levle", "--json").json(status=1)
    assert (rejected["verdict"], rejected["tier"]) == ("rejected", 1)


def test_verify_prints_the_counter_example_in_full(tank):
    level = command("verify", tank, "--law", UNSAFE, "--json").json(status=1)["counterexample"]["level"]
    text = command("verify", tank, "--law", UNSAFE).text(status=1)
    assert text.startswith("refuted") and repr(level) in text


def test_a_repaired_law_is_proved_and_unchanged_where_it_was_safe(tank):
    repaired = command("repair", tank, "--law", UNSAFE, "--json").json()
    assert repaired["verdict"] == "proved"
    assert command("verify", tank, "--law", repaired["law"]).status == 0
    formula = sympy.sympify(repaired["sympy"]["valve"])
    assert [float(formula.subs("level", level)) for level in (2, 9)] == pytest.approx([0.4, 1])
    assert repaired["distance"] == 2  # a `min`, and its bound
    assert repaired["law"] in command("repair", tank, "--law", UNSAFE).text()


def test_repair_takes_a_proved_fallback(tank):
    assert command("repair", tank, "--law", UNSAFE, "--fallback", "valve = 0.5").status == 0


def test_a_law_that_cannot_be_repaired_answers_1(tank):
    tank.write_text(TANK + "always(valve > level)\n")
    assert command("repair", tank, "--json").json(status=1)["verdict"] != "proved"
    assert "No repair was proved" in command("repair", tank).text(status=1)


def test_simulate_scores_a_law_a_baseline_and_a_changed_param(tank):
    def score(*options):
        return command("simulate", tank, "--seeds", 20, "--json", *options).json()["objective"]["mean"]

    assert score("--baseline", "half") == score("--law", "valve = 0.5") < score()
    assert score("--set", "target=10") != score() != score("--seed-set", "test")


def test_simulate_runs_an_unproved_law_and_says_so(tank):
    law = "valve = 0.5 + 0.5 * (level - 5) / 4.9"
    report = command("simulate", tank, "--law", law, "--json").json()
    assert report["verdict"] == "refuted"
    assert report["metrics"]["miss"] == report["objective"]
    text = command("simulate", tank, "--law", law).text()
    assert "refuted" in text and "miss" in text


def test_a_simulation_without_a_score_answers_1(tank):
    answer = command("simulate", tank, "--law", "valve = 1 / (level - 5)", "--json")
    assert answer.json(status=1)["failure"]["kind"] == "fault"
    assert "Failure" in command("simulate", tank, "--law", "valve = 1 / (level - 5)").text(status=1)


def test_exported_python_computes_the_law(tank, tmp_path):
    source = command("export", tank, "--law", "valve = level / 10", "--to", "python").text()
    (tmp_path / "law.py").write_text(source)
    assert runpy.run_path(tmp_path / "law.py")["tank_law"](level=4) == pytest.approx(0.4)


@pytest.mark.parametrize(("law", "answer"), [("valve = level / 10", "unsat"), (UNSAFE, "sat")])
def test_exported_obligations_have_the_verdict(tank, law, answer):
    solver = z3.Solver()
    solver.from_string(command("export", tank, "--law", law, "--to", "smtlib").text())
    assert str(solver.check()) == answer


@pytest.mark.parametrize("to", ["c", "latex", "sympy"])
def test_exporting_an_unproved_law_warns(tank, to):
    answer = command("export", tank, "--law", UNSAFE, "--to", to, "--json")
    assert answer.json()["verdict"] == "refuted" and "level" in answer.json()["source"]
    assert "not proved" in answer.err


@pytest.mark.parametrize("to", ["axiom", "json"])
def test_an_exported_domain_starts_from_the_law(tank, tmp_path, to):
    copy = tmp_path / f"copy.{to}"
    copy.write_text(command("export", tank, "--law", UNSAFE, "--to", to).text())
    assert command("verify", copy, "--json").json(status=1)["counterexample"]["level"] > 5


def test_domains_lists_what_is_built_in_and_prints_its_text():
    assert [item["name"] for item in command("domains", "--json").json()["items"]] == builtin_names()
    assert "queueing-priced" in command("domains").text()
    assert command("domains", "queueing").text() == source_of("queueing")


def test_a_crossing_run_is_printed_saved_and_replayed(tmp_path):
    loop, saved = LOOPS / "inventory.unsafe.axiom", tmp_path / "verdict.json"
    assert "Its last steps" in command("verify", loop).text(status=1)
    saved.write_text(json.dumps(command("verify", loop, "--json").json(status=1)), encoding="utf-16")
    replayed = command("simulate", loop, "--trace", saved, "--json").json()
    assert (replayed["failure"]["kind"], replayed["step"], replayed["seeds"]) == ("red_line", 4, 1)
    assert "crosses no red line" in command("simulate", loop, "--trace", saved, "--law", "u = 10").text()
    for text in ("", "[]", json.dumps(command("verify", "queueing", "--json").json())):
        saved.write_text(text)
        assert command("simulate", loop, "--trace", saved).status == 2


def test_strict_does_not_count_a_proof_that_rests_on_a_range():
    kiln = ("verify", EXAMPLES / "kiln.axiom", "--law", "power = 0")
    assert "only while temp stays in its range" in command(*kiln).text()
    assert command(*kiln, "--strict", "--json").json(status=1)["rests_on"] == ["temp"]


def test_effort_decides_how_hard_an_invariant_is_sought():
    assert command("verify", LOOPS / "tanks.safe.axiom", "--effort", "0").text(status=1).startswith("unknown")
    assert "Invariant" in command("verify", LOOPS / "tanks.safe.axiom").text()
