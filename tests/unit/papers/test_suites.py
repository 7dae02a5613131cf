import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from autoaxiom.errors import InputError
from autoaxiom.papers import datasets
from autoaxiom.papers.judge import is_recovered
from autoaxiom.papers.suites import problems

EQUATIONS = """\ufeffFilename,Output,Formula,# variables,v1_name,v1_low,v1_high,v2_name,v2_low,v2_high
A.1,period,2*pi*sqrt(x2/x1),1,x2,1,2,x1,9,10
A.2,angle,arcsin(ln(n)),1,n,1,2,,,
,,,,,,,,,
"""
UNITS = "Variable,Units,m,s,kg,T,V,\nx2,,1,0,0,0,0,\nx1,,1,-2,0,0,0,\nperiod,,0,1,0,0,0,\n,,,,,,,"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "feynman").mkdir()
    (tmp_path / "feynman/FeynmanEquations.csv").write_text(EQUATIONS, encoding="utf-8")
    (tmp_path / "feynman/units.csv").write_text(UNITS, encoding="utf-8")
    monkeypatch.setenv("AUTOAXIOM_DATA", str(tmp_path))
    return tmp_path


def test_suites_have_their_published_sizes():
    sizes = {"nguyen": 12, "Nguyen-c": 7, "livermore": 22, "r": 6, "aifeynman": 12, "strogatz": 14}
    assert {name: len(problems(name)) for name in sizes} == sizes
    assert len(problems("paper, nguyen-1")) == 59
    assert np.mean([p.published["RSRM"] for p in problems("paper")]) == pytest.approx(90.7, abs=0.05)


def test_every_problem_is_defined_on_its_rows_and_judged_equal_to_itself():
    for problem in problems("paper,strogatz,science,science-holdout"):
        x, y = problem.sample(np.random.default_rng(0))
        assert x.shape == (problem.points, len(problem.names)) and y.std() > 0, problem.name
        assert is_recovered(problem.target, problem.target, dict(zip(problem.names, x.T, strict=True)))


def test_trajectories_follow_their_system():
    x, slope = problems("Strogatz-vdp2")[0].sample(np.random.default_rng(0))
    assert np.gradient(x[:100, 1], 0.1)[10:-1] == pytest.approx(slope[10:99], abs=0.02)


def test_wide_sampling_stays_where_the_formula_is_defined():
    assert [p.widened().ranges for p in problems("nguyen-1,nguyen-8")] == [((-10, 10),), ((0, 10),)]


def test_an_unknown_name_gets_a_hint():
    with pytest.raises(InputError, match="did you mean 'livermore'"):
        problems("livermor")


def test_feynman_tables_are_read_with_their_names_hidden(folder):
    pendulum, angle = problems("feynman")
    x, y = pendulum.sample(np.random.default_rng(0))
    assert y == pytest.approx(2 * np.pi * np.sqrt(x[:, 0] / x[:, 1]))
    assert [d["s"] for d in pendulum.dimensions] == [0, -2, 1]
    assert (angle.formula, angle.dimensions) == ("asin(log(x1))", (None, None))


@pytest.mark.parametrize("content", [b"a,b\n1,2\n", EQUATIONS.encode("utf-16")])
def test_a_wrong_table_is_refused(folder, content):
    (folder / "feynman/FeynmanEquations.csv").write_bytes(content)
    with pytest.raises(InputError, match="not laid out"):
        problems("feynman")


def test_falling_balls_are_read_or_named_as_missing(folder):
    assert len(datasets.BALLS) == 11
    with pytest.raises(datasets.DataUnavailable, match=r"Baseball_train\.csv"):
        datasets.falling_ball("Baseball")
    (folder / "falling-balls").mkdir()
    (folder / "falling-balls/Baseball_train.csv").write_text("0,40\n1,35\n")
    (folder / "falling-balls/Baseball_test.csv").write_text("3,2\n")
    assert [part.tolist() for part in datasets.falling_ball("Baseball")] == [[[0, 40], [1, 35]], [[3, 2]]]


def test_a_download_is_checked_and_kept(folder, monkeypatch):
    monkeypatch.delenv("AUTOAXIOM_DATA")
    monkeypatch.setenv("AUTOAXIOM_HOME", str(folder / "home"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setitem(datasets.SOURCES, "feynman", f"http://127.0.0.1:{server.server_port}/feynman")
        with pytest.raises(datasets.DataUnavailable, match="checksum"):
            datasets.fetch("feynman/units.csv")
        with pytest.raises(datasets.DataUnavailable, match="could not download"):
            datasets.fetch("feynman/absent.csv")
        digest = hashlib.sha256(UNITS.encode()).hexdigest()
        monkeypatch.setitem(datasets.CHECKSUMS, "feynman/units.csv", digest)
        datasets.fetch("feynman/units.csv")
        server.shutdown()
    assert datasets.fetch("feynman/units.csv") == UNITS.encode()
