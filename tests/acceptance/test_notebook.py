"""The example notebook in a real kernel, and a notebook's own plant on Ray."""

import nbclient
import nbformat

from tests.support.commands import ROOT

ON_RAY = """
from autoaxiom_workers.runner import RayRunner

with RayRunner(workers=1) as runner:
    there = autoaxiom.Study(cistern, seeds=20, effort=0.02, runner=runner).run(rounds=1).best
assert there.law == _.law and there.objective == _.objective and there.improved
"""


def test_the_example_runs_and_draws_and_gives_the_same_law_on_ray(tmp_path):
    notebook = nbformat.read(ROOT / "examples/study.ipynb", as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell(ON_RAY))
    nbclient.NotebookClient(notebook, timeout=500, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    drawn = "".join(output.get("data", {}).get("text/html", "") for output in outputs)
    printed = "".join(output.get("text", "") for output in outputs)
    for expected in ("refuted", "counter-example", "next ", "<img", "this law"):
        assert expected in drawn
    assert "round 2/2" in printed
    assert "oven_law(" in printed
