"""Each kind of experiment, through one controller on SQLite and a local Ray."""

import pytest

import autoaxiom
from autoaxiom.errors import InputError
from autoaxiom.export.targets import TARGETS
from autoaxiom.papers import recovery
from autoaxiom.system import System
from autoaxiom_api.controller.controller import Controller
from autoaxiom_api.controller.exports import Export
from autoaxiom_api.controller.scheduler import MAX_TAKEOVERS
from autoaxiom_api.controller.specs import VerifySpec, parse_spec
from autoaxiom_api.kinds import simulation
from autoaxiom_api.settings import load_settings
from autoaxiom_api.store.lease import Lease
from autoaxiom_workers import jobs
from autoaxiom_workers.errors import ClusterError, DeadlineError
from autoaxiom_workers.share import Share
from tests.support.cluster import wait_until
from tests.support.commands import TANK as VALVE
from tests.support.evolving import TANK, evolved, tank
from tests.support.logs import oven_log
from tests.support.sameness import assert_same, timeless
from tests.support.scripted_model import HANG, fails, proposes, scripted_model

TINY = {"rounds": 2, "seeds": 8, "effort": 0.05}
LLM = {"source": TANK, "proposer": "llm", "proposals": 1, **TINY}


@pytest.fixture(scope="module")
def controller(tmp_path_factory):
    settings = load_settings(home=tmp_path_factory.mktemp("home"), workers=1)
    with Controller(settings) as controller, controller.running():
        yield controller


def submit(controller, kind="evolution", **fields):
    return controller.submit(parse_spec({"kind": kind, **fields})).id


def finish(controller, id_, status="succeeded"):
    list(controller.follow(id_))
    experiment = controller.store.experiment(id_)
    assert experiment.status == status, experiment.error
    return experiment


def run(controller, kind="evolution", **fields):
    return finish(controller, submit(controller, kind, **fields))


@pytest.fixture(scope="module")
def evolution(controller):
    return run(controller, source=TANK, **TINY)


def test_an_evolution_is_the_one_that_runs_in_process(controller, evolution):
    assert_same(controller.store, evolution.id, evolved(tank(), **TINY))
    costs = [round_.cost for round_ in controller.store.rounds(evolution.id).items]
    assert all(0 < cost.smt_seconds + cost.simulation_seconds <= cost.task_seconds for cost in costs)
    assert evolution.cost.simulation_seconds > sum(cost.simulation_seconds for cost in costs)
    assert evolution.cost.peak_rss_mb >= max(cost.peak_rss_mb for cost in costs) > 50
    assert controller.readiness() == {"database": True, "disk": True, "workers": True}


def test_a_law_is_carried_on_from_an_earlier_experiment(controller, evolution):
    law = evolution.result["law"]
    later = run(controller, from_experiment=evolution.id, **TINY | {"rounds": 1})
    assert law in [axiom.law for axiom in controller.store.rounds(later.id).items[0].axioms]
    tested = run(controller, "simulation", from_experiment=evolution.id, seeds=8, seed_set="test")
    assert tested.result["objective"] == evolution.result["objective"]
    assert controller.verify(VerifySpec(from_experiment=evolution.id))["verdict"] == "proved"
    with pytest.raises(InputError, match="not both"):
        submit(controller, from_experiment=evolution.id, law="u = 7")


def test_a_simulation_and_a_proof(controller):
    simulated = run(controller, "simulation", source=TANK, law="u = level", seeds=8)
    assert timeless(simulated.result) == timeless(
        System(tank()).simulate(law="u = level", seeds=8).model_dump()
    )
    assert simulated.cost.simulation_seconds == simulated.result["seconds"]
    assert controller.verify(VerifySpec(source=TANK, law="u = level"))["counterexample"]["level"] > 20


@pytest.mark.parametrize("extra", ["limit miss <= 0.001", "monitor(level < 9.99)"])
def test_a_long_simulation_is_cut_into_tasks_and_gives_the_same_report(controller, monkeypatch, extra):
    source, options = f"{VALVE}\n{extra}", {"law": "valve = 0.47", "seeds": 300, "anchors": True}
    examine, tasks = simulation.examined, []
    monkeypatch.setattr(simulation, "SHARD_SECONDS", 0)
    monkeypatch.setattr(simulation, "examined", lambda *job: examine(*job)._replace(seeds_per_task=70))
    send = Share.submit
    monkeypatch.setattr(Share, "submit", lambda share, *task: tasks.append(task[0]) or send(share, *task))
    simulated = run(controller, "simulation", source=source, **options).result
    assert tasks.count(jobs.simulation_shard) == 5
    assert simulated["failure"]["kind"] == extra[:7].split()[0] and simulated["sra"]
    assert timeless(simulated) == timeless(autoaxiom.parse(source).simulate(**options).model_dump())


def test_what_the_door_had_no_time_for_is_found_by_a_worker(controller, monkeypatch):
    def overrun(*_, **__):
        raise DeadlineError

    monkeypatch.setattr(controller, "read", overrun)

    def unread(**fields):
        experiment = controller.submit(parse_spec({"kind": "simulation", **fields}))
        assert (experiment.subject, experiment.estimated_seconds) == ("source", None)
        return experiment.id

    sound = finish(controller, unread(source=VALVE))
    assert sound.subject == "tank" and 0 < sound.estimated_seconds < 1
    assert "source:1:" in finish(controller, unread(source="next = ="), "failed").error
    endless = unread(
        source=VALVE.replace("50 steps", "10000000 steps") + "aux v[999]; v = level", seeds=100_000
    )
    assert "AUTOAXIOM_MAX_HOURS" in finish(controller, endless, "failed").error


def test_a_series_comes_from_a_data_set(controller):
    rain = controller.add_dataset(b"rain\n" + b"4\n" * 2000, "rain.csv")
    source = TANK + 'series rain = "rain.csv" column "rain" in 0..9\nmetric wet = average(rain)\n'
    simulated = run(controller, "simulation", source=source, series={"rain.csv": rain.id}, seeds=4)
    assert simulated.result["metrics"]["wet"]["mean"] == 4


def test_a_regression(controller):
    rows = "".join(f"{n},{n % 7},{n * (n % 7)}\n" for n in range(1, 41))
    table = controller.add_dataset(f"a,b,area\n{rows}".encode(), "areas.csv")
    assert run(controller, "regression", dataset=table.id).result["formula"] in ("a * b", "b * a")


def test_a_long_regression_resumes_from_its_last_leg_and_another_goes_on_from_it(controller, monkeypatch):
    rows = "".join(f"{n},{n % 7},{n * (n % 7) + n**3 % 11 / 9}\n" for n in range(1, 41))
    table, add_leg = controller.add_dataset(f"a,b,area\n{rows}".encode(), "areas.csv"), Lease.add_leg

    def add_leg_and_cancel(lease, *leg):
        add_leg(lease, *leg)
        controller.cancel(lease.experiment.id)

    with monkeypatch.context() as patch:
        patch.setattr("autoaxiom_api.controller.workloads.LEG_SECONDS", 0.25)
        patch.setattr(Lease, "add_leg", add_leg_and_cancel)
        id_ = submit(controller, "regression", dataset=table.id, time_limit=0.5, operators="+ *")
        progress = finish(controller, id_, "cancelled").progress
    assert (progress.done, progress.total) == (1, 2)
    controller.resume(id_)
    assert finish(controller, id_).result["r2"] > 0.999
    again = run(controller, "regression", dataset=table.id, from_experiment=id_, evaluations=1)
    assert again.result["r2"] > 0.999 and again.spec["operators"] == ["+", "*"]


def test_an_identification_resumes_from_its_last_stage_and_is_the_one_that_runs_in_process(
    controller, monkeypatch
):
    log, add_leg = oven_log(150), Lease.add_leg
    options = {"controls": ["power"], "sensors": ["temp"], "effort": 0.01}
    dataset = controller.add_dataset(log.to_csv(index=False).encode(), "log").id
    with pytest.raises(autoaxiom.InputError, match="no column 'level'"):
        submit(controller, "identification", dataset=dataset, sensors=["level"])
    with monkeypatch.context() as patch:
        patch.setattr(
            Lease,
            "add_leg",
            lambda lease, *leg: (add_leg(lease, *leg), controller.cancel(lease.experiment.id)),
        )
        id_ = submit(controller, "identification", dataset=dataset, **options)
        progress = finish(controller, id_, "cancelled").progress
    assert (progress.done, progress.total) == (1, 3)
    controller.resume(id_)
    assert finish(controller, id_).result["source"] == autoaxiom.identify(log, **options).source


def test_a_cancelled_recovery_resumes_with_each_run_once(controller, monkeypatch):
    options, add_runs = {"suite": "Nguyen-1,Nguyen-8", "runs": 4}, Lease.add_runs

    def add_runs_and_cancel(lease, *runs):
        add_runs(lease, *runs)
        controller.cancel(lease.experiment.id)

    with monkeypatch.context() as patch:
        patch.setattr(Lease, "add_runs", add_runs_and_cancel)
        id_ = submit(controller, "recovery", **options)
        assert 0 < finish(controller, id_, "cancelled").progress.done < 8
    controller.resume(id_)
    assert finish(controller, id_).result["runs"] == 8
    stored, plan = controller.store.runs(id_).items, recovery.plan(recovery.RecoveryOptions(**options))
    assert [(run.problem, run.seed) for run in stored] == [(spec.problem, spec.seed) for spec in plan]
    assert timeless(stored[-1].model_dump(exclude={"number"})) == timeless(
        recovery.run(plan[-1]).model_dump()
    )


def test_an_llm_run_is_replayed_without_its_model(controller, monkeypatch):
    with scripted_model(proposes("u = 0.6 * level")) as model:
        monkeypatch.setenv("OPENAI_BASE_URL", model.url)
        paid = run(controller, **LLM)
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    assert paid.cost.tokens == 920 * len(model.requests) > 0
    replay = run(controller, replay=run(controller, replay=paid.id).id)
    assert timeless(replay.result) == timeless(paid.result)
    assert (replay.cost.tokens, replay.cost.usd, replay.cost.llm_seconds) == (0, 0, 0)
    with pytest.raises(InputError, match="`seed` cannot be changed"):
        submit(controller, replay=paid.id, seed=1)


def test_a_failure_gives_its_reason_and_can_be_resumed(controller, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-hunter2")
    with scripted_model(fails(401, "Incorrect API key: sk-hunter2")) as model:
        monkeypatch.setenv("OPENAI_BASE_URL", model.url)
        failed = finish(controller, submit(controller, **LLM), "failed")
    assert "key" in failed.error.lower()
    assert "hunter2" not in failed.model_dump_json()
    with scripted_model(HANG, proposes("u = 2")) as model:
        monkeypatch.setenv("OPENAI_BASE_URL", model.url)
        controller.resume(failed.id)
        wait_until(lambda: model.requests)
        # The run must let go of the call that hangs, or it could not be claimed again.
        controller.cancel(failed.id)
        controller.resume(failed.id)
        assert finish(controller, failed.id).error is None


def test_an_experiment_that_keeps_losing_its_controller_fails(controller, tmp_path):
    unreachable = load_settings(home=tmp_path, ray_address="127.0.0.1:none")
    with Controller(unreachable) as other:
        doomed, bystander = (submit(other, source=TANK) for _ in range(2))
        for _ in range(MAX_TAKEOVERS):
            other.store.claim("lost", -1, only=[doomed])
        with other.running(only=[doomed]):
            assert "controller was lost" in wait_until(lambda: other.store.experiment(doomed).error)
        assert [event.data["status"] for event in other.store.news(bystander, 0)] == ["queued"]
        with pytest.raises(ClusterError, match="HOST:PORT"):
            other.run(bystander)
        assert other.store.status(bystander) == "queued"


def test_a_request_runs_an_outside_plant_only_if_the_settings_list_it(controller, tmp_path, monkeypatch):
    listed, other = tmp_path / "sim.py", tmp_path / "other" / "sim.py"
    other.parent.mkdir()
    for file, level in ((listed, 3), (other, 9)):
        file.write_text(f"reset = step = lambda _: {{'level': {level}}}")
    source = f"""plant python "{other}"; aux level; control u; u = 0
    simulate 2 steps of 1; metric m = final(level); minimize m"""
    for kind in ("evolution", "simulation"):
        with pytest.raises(InputError, match="does not list it in AUTOAXIOM_PLANTS"):
            submit(controller, kind, source=source)
        with pytest.raises(InputError, match="names its plant in the domain's text"):
            submit(controller, kind, source=source, plant=f"python:{other}")
    monkeypatch.setattr(controller.settings, "plants", f"python:{listed}")
    assert run(controller, "simulation", source=source, seeds=2).result["objective"]["mean"] == 3


def test_a_result_is_exported_to_each_target(controller, evolution):
    system = System(tank())
    for to in TARGETS:
        assert controller.export(evolution.id, Export(to)) == system.export(to, evolution.result["law"])
    assert "level / 2" in controller.export(evolution.id, Export("c", baseline="half", single=True))
