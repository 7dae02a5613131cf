"""Comparing an experiment with the same evolution run in this process."""

import json

from autoaxiom_api.store.columns import storable


def timeless(value):
    """JSON without its measurements of time and memory, which never repeat."""
    if isinstance(value, dict):
        return {key: timeless(item) for key, item in value.items() if key not in ("seconds", "cost")}
    return [timeless(item) for item in value] if isinstance(value, list) else value


def assert_same(store, experiment_id, reference):
    """The same result, and the same rounds with none missing or doubled."""
    result, rounds = reference
    experiment = store.experiment(experiment_id)
    assert experiment.status == "succeeded", experiment.error
    assert timeless(experiment.result) == _plain(result)
    assert list(map(_plain, store.rounds(experiment_id).items)) == list(map(_plain, rounds))
    told = [event.data["number"] for event in store.news(experiment_id, 0) if event.type == "round"]
    assert told == [round_.number for round_ in rounds]


def _plain(record):
    return timeless(json.loads(json.dumps(storable(record.model_dump()))))
