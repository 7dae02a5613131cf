import json
import pickle

import pytest
from pydantic import ValidationError

from autoaxiom.errors import InputError
from autoaxiom.papers.recovery import RecoveryOptions, draw, plan, run, summarize


def test_runs_repeat_and_are_summarized():
    options = RecoveryOptions(suite="nguyen-1,R0-2,Livermore-7", runs=2, seed=7)
    specs = pickle.loads(pickle.dumps(plan(options)))
    records = [run(spec) for spec in specs]
    assert run(specs[0]).model_dump(exclude={"seconds"}) == records[0].model_dump(exclude={"seconds"})
    summary = json.loads(json.dumps(summarize(options, records)))
    rows = [(row["name"], row["runs"], row["recovered"]) for row in summary["problems"]]
    assert rows == [("Nguyen-1", 2, 2), ("R0-2", 2, 2), ("Livermore-7", 2, 2)]
    assert summarize(options, [])["rate"] is None


def test_a_run_without_budget_is_not_recovered():
    assert not run(plan(RecoveryOptions(suite="nguyen-5", runs=1, evaluations=1))[0]).recovered


def test_each_run_has_its_own_rows_and_the_stated_noise():
    first, second = map(draw, plan(RecoveryOptions(suite="livermore-1", runs=2)))
    noisy = draw(plan(RecoveryOptions(suite="livermore-1", runs=1, noise=0.1))[0])
    assert (first.x != second.x).all() and (first.x == noisy.x).all()
    assert (noisy.y - first.y).std() == pytest.approx(0.1 * (first.y**2).mean() ** 0.5, rel=0.1)


@pytest.mark.parametrize(
    "options",
    [{"ablation": "A"}, {"units": True}, {"units": True, "method": "rsrm"}, {"wide": True}, {"runs": 10_000}],
)
def test_options_that_would_do_nothing_or_too_much_are_refused(options):
    with pytest.raises((InputError, ValidationError)):
        plan(RecoveryOptions(suite="paper", **options))
