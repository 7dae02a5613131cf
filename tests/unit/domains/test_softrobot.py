import csv

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from autoaxiom.domains import load_domain
from autoaxiom.domains.softrobot import gait, policy
from autoaxiom.domains.softrobot.course import DRAWS, NODE_MASS, PARAMS, SENSORS, Course
from autoaxiom.domains.softrobot.environment import NAME, SoftRobotEnv, SoftRobots
from autoaxiom.domains.softrobot.physics import GRAVITY, MAX_RATE, MAX_STRAIN, NODES
from autoaxiom.errors import InputError
from autoaxiom.language.parser import parse_law
from autoaxiom.simulate import streams
from autoaxiom.verify import verify
from tests.support.paper_domains import run


def stated_params():
    return {name: load_domain("softrobot").symbols[name].value.value for name in PARAMS}


def level_course(**settings):
    """One square body, on ground with its nominal friction."""
    return Course(stated_params() | settings, np.full((DRAWS, 1), 0.5), 0.1)


def hold(course, command, ticks):
    for _ in range(ticks):
        course.step(np.full(course.side.shape, command))


def test_without_friction_or_drag_no_gait_moves_the_body():
    outcome = run("softrobot", mu_flat=0, d_air=0)
    assert outcome.metrics["energy"].min() > 100
    assert outcome.metrics["distance"] == pytest.approx(0, abs=1e-6)


def test_without_actuation_the_body_stays_put():
    metrics = run("softrobot", "u = 1").metrics
    assert np.abs(metrics["distance"]).max() < 0.1  # it only settles from its first posture
    assert metrics["time_flat"] == pytest.approx(80)
    assert not metrics["energy"].any()


def test_the_ground_carries_the_weight():
    course = level_course()
    hold(course, 1.0, 50)
    # The voxels' sensors share the inner feet, and each reads only half of an end foot.
    carried = course.readings[SENSORS["F_contact"]].sum()
    assert 0.8 < carried / (NODES * NODE_MASS * GRAVITY) < 1
    assert course.position[1].min() == pytest.approx(0, abs=1e-12)


def test_a_sliding_body_stops_in_coulombs_distance():
    course = level_course(mu_flat=0.1, d_air=0)
    hold(course, 1.0, 30)
    course.velocity[0] = 3.0
    hold(course, 1.0, 50)
    assert course.distance[0] == pytest.approx(3.0**2 / (2 * 0.1 * GRAVITY), rel=0.01)


def test_actuators_bound_strain_and_rate():
    course = level_course()
    hold(course, 1e9, 1)
    assert course.side == pytest.approx(1 + MAX_RATE * 0.1)
    hold(course, 1e9, 10)
    assert course.side == pytest.approx(1 + MAX_STRAIN)


def test_the_starting_gait_clears_the_course_and_ice_makes_it_slip():
    m = run("softrobot").metrics
    assert m["distance"] == pytest.approx(30)
    assert m["time"] == pytest.approx(m["time_flat"] + m["time_ice"] + m["time_mud"])
    assert (m["time_flat"] < np.minimum(m["time_ice"], m["time_mud"])).all()
    assert m["slip_time_ice"].mean() > 2 * max(m["slip_time_flat"].mean(), m["slip_time_mud"].mean())
    # The mean of |0.8 sin| is 1.6 / pi, on each of five voxels.
    assert m["energy"] == pytest.approx(5 * 1.6 / np.pi * m["time"], rel=0.01)


@pytest.mark.parametrize("law", [None, "round3", "paper"])
def test_halving_the_time_step_barely_moves_the_score(law):
    coarse, fine = (run("softrobot", law, physics_step=step).objective.mean() for step in (0.005, 0.0025))
    assert abs(coarse - fine) < 6  # 2% of the gap between standing still and the starting gait


def test_the_round_6_law_fails_tier_1():
    law = parse_law(
        "u = 1 + u_base * sin(omega * t - kappa * x) + normal(sensor_noise_mean, sensor_noise_std)"
    )
    verdict = verify(load_domain("softrobot"), law)
    assert (verdict.status, verdict.tier) == ("rejected", 1)


def test_a_law_cannot_borrow_the_network():
    assert verify(load_domain("softrobot"), parse_law("u = network")).status == "rejected"


def test_a_fault_is_reported_and_not_scored():
    outcome = run("softrobot", "u = 1 + 0 * log(2 - t)")
    assert outcome.failure.kind == "fault"
    assert np.isnan(outcome.objective).all()


@pytest.mark.parametrize("setting", [{"physics_step": 0}, {"physics_step": 1}, {"mu_ice": -1}])
def test_unstable_settings_are_refused(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        run("softrobot", **setting)


def test_the_environment_passes_gymnasiums_checks():
    check_env(gymnasium.make(NAME).unwrapped)


@pytest.mark.parametrize("action", [np.zeros(4), np.full(5, np.nan)])
def test_the_environment_refuses_a_bad_action(action):
    environment = SoftRobotEnv()
    environment.reset(seed=0)
    with pytest.raises(InputError, match="5 finite numbers"):
        environment.step(action)


def test_the_environment_and_the_simulator_are_one_plant():
    environment = SoftRobotEnv()
    environment.np_random = streams.generator(42, "course")
    environment.reset()
    earned, step, info = 0.0, 0, {}
    while not info:
        _, reward, finished, _, info = environment.step(np.sin(0.4 * step - 2 * np.arange(5)))
        earned, step = earned + reward, step + 1
    assert finished
    assert earned == pytest.approx(info["reward"])
    assert earned == pytest.approx(run("softrobot", seeds=[42]).objective[0], abs=0.5)


def test_the_shipped_network_earns_what_its_training_log_says():
    """If this fails, the physics has changed: train the network again."""
    log = csv.DictReader(policy.WEIGHTS.with_name("ppo-log.csv").read_text(encoding="utf-8").splitlines())
    outcome = run("softrobot", "ppo")
    assert outcome.failure is None
    assert outcome.objective.mean() == pytest.approx(max(float(row["reward"]) for row in log), abs=4)


def test_a_restarted_lane_trains_like_a_new_robot_and_leaves_the_others_alone():
    robots, untouched = SoftRobots(2, seed=0), SoftRobots(2, seed=0)
    actions = np.tile(np.float32([1, -1, 1, -1, 0]), (2, 1))
    for batch in (robots, untouched):
        batch.step(actions)
    robots.restart(0)
    assert robots.course.reward()[0] == 0
    assert robots.observations()[0, -2:].tolist() == [0, 1]  # the clock's phase
    assert robots.step(actions)[0][1] == untouched.step(actions)[0][1]


def test_the_film_of_a_gait_is_the_run_that_was_scored():
    domain = load_domain("softrobot")
    film = gait.Film(domain, domain.law, 42)
    assert film.distances[-2] < 30 <= film.distances[-1]
    assert film.times[-2] < run("softrobot", seeds=[42]).metrics["time"][0] <= film.times[-1]
    assert gait.draw(domain, {"start": domain.law, "still": parse_law("u = 1")}, 42).startswith(b"\x89PNG")


def test_the_network_gives_a_lane_the_same_action_alone_or_in_company():
    observed = np.random.default_rng(0).normal(size=(policy.OBSERVATIONS, 37))
    assert (policy.act(observed)[:, 5:6] == policy.act(observed[:, 5:6])).all()


@pytest.mark.parametrize("ticks", [1, 2, 4])
def test_no_shaking_turns_a_voxel_inside_out(ticks):
    rng = np.random.default_rng(ticks)
    course = Course(stated_params(), rng.random((DRAWS, 32)), 0.1)
    for _ in range(400 // ticks):
        hold(course, 2.0 * rng.integers(2, size=(5, 32)), ticks)
        feet, tops = course.position[:, ::2], course.position[:, 1::2]
        sole, upright = feet[:, 1:] - feet[:, :-1], (tops - feet)[:, :-1]
        assert (sole[0] * upright[1] > sole[1] * upright[0]).all()
