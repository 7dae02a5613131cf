"""The papers' figures, from experiments that the test itself stores."""

import re
from contextlib import closing

import pytest

from autoaxiom.papers.studies import StudyOptions, parts
from autoaxiom_api.controller.specs import options_of, parse_spec
from autoaxiom_api.reproduce.archive import Archive
from autoaxiom_api.reproduce.protocol import Protocol
from autoaxiom_api.reproduce.sections import cases, fits, recovery, studies
from autoaxiom_api.store.store import Store
from autoaxiom_api.views import Cost, Round
from tests.support.asking import GOOD, asked
from tests.support.records import make_run
from tests.support.scripted_model import proposes, scripted_model

QUICK, WITH_MODEL = Protocol(quick=True), Protocol(quick=True, proposer="llm")


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("AUTOAXIOM_DATA", str(tmp_path))
    with closing(Store(f"sqlite:///{tmp_path}/store.db")) as store:
        yield store


def leases(store, section, protocol, **wanted):
    """A lease on each experiment that the section asks for, with its spec."""
    section(archive := Archive(store), protocol)
    for spec in (job.spec for job in archive.jobs.values() if wanted.items() <= job.spec.items()):
        store.submit(spec, subject="any", total=1000)
        yield store.claim("test", 60), spec


def drawn(store, section, protocol):
    tables = section(Archive(store), protocol)
    (plot,) = (plot for table in tables for plot in table.plots)
    assert not any(table.left_out for table in tables)
    return plot.name, plot.draw()


def test_the_family_tree_and_the_reasons_are_those_of_the_papers_loop(store):
    with scripted_model(proposes(GOOD, "It follows the level.")) as server:
        result, rounds = asked(server, faithful=True)
    for section in (cases.robot, cases.reasons):
        for lease, _ in leases(store, section, WITH_MODEL, faithful=True):
            lease.add_round(Round(**rounds[0].model_dump()), {})
            lease.succeed(result.model_dump(), Cost())
    name, (tree,) = drawn(store, cases.robot, WITH_MODEL)
    assert (name, tree.count("<circle"), "found by the model" in tree) == ("Figure 3", 2, True)
    (table,) = cases.reasons(Archive(store), WITH_MODEL)
    texts = ["OP_TRANSFORM", "proved", "It follows the level.", GOOD]
    assert [cell.text for cell in table.cells] == texts


def test_recovery_is_drawn_against_evaluations(store):
    for lease, _ in leases(store, recovery.trade_off, QUICK, method="rsrm"):
        names = [problem.name for problem in recovery.problems("nguyen")]
        runs = [make_run(n, problem=name, seed=0, evaluations=10_000 * n) for n, name in enumerate(names, 1)]
        lease.add_runs(runs, Cost())
    name, panels = drawn(store, recovery.trade_off, QUICK)
    assert (name, len(panels)) == ("Figure S2", 5)
    assert re.findall("<title>(.*?)<", panels[0]) == ["RSRM (quoted)", "rsrm"]


def test_srbench_has_a_bar_for_what_was_run_or_is_quoted(store):
    for lease, spec in leases(store, recovery.srbench, QUICK, method="full", noise=0):
        lease.add_runs([make_run(1, problem=spec["suite"].split(",")[0], seed=0, evaluations=1)], Cost())
    name, panels = drawn(store, recovery.srbench, QUICK)
    bars = re.findall("<tr><td>(.*?)<", "".join(panels))
    assert (name, bars) == ("Figure S3", ["full", "uDSR (quoted)", "AIFeynman (quoted)"])


def test_a_formula_is_drawn_where_it_is_defined(store):
    errors = dict.fromkeys(("total", "extrapolation", "validation", "test", "training"), 0.1)
    rows = [{"curve": curve, "seed": 0, "formula": "sqrt(x) / 10", **errors} for curve in (1, 2, 3)]
    for lease, _ in leases(store, fits.generalisation, QUICK, method="full"):
        lease.succeed({"rows": rows}, Cost())
    name, panels = drawn(store, fits.generalisation, QUICK)
    assert (name, len(panels)) == ("Figure S4", 3)
    assert re.search(r'<title>full</title>.*?d="M50,', panels[0], re.DOTALL)


def test_parity_losses_are_drawn_for_each_odd_and_even_function(store):
    for lease, spec in leases(store, studies.parity, QUICK, method="spline"):
        tasks = parts(options_of(parse_spec(spec | {"rows": min(spec["rows"], 100)}), StudyOptions))
        lease.succeed({"rows": [row for task in tasks for row in task()]}, Cost())
    name, panels = drawn(store, studies.parity, QUICK)
    assert (name, len(panels)) == ("Figure S5", 6)
    assert re.findall("<title>(.*?)<", panels[1]) == ["cut-off", "spline"]
