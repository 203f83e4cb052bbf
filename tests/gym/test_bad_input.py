import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import NameNotFound, ResetNeeded

import ils_gym
from ils_gym import InputError, make_task

LANDSLIDE, MATCHING, IOWA = "ILS/LandslideHigh-v0", "ILS/Matching-v0", "ILS/IowaGambling-v0"
LINE = [[0, 0], [1, 1]]
DECKS = {label: {"win": 1, "loss": 0} for label in "ABCD"}


def test_an_unknown_task_names_the_known_ones():
    with pytest.raises(InputError, match=r"'Landslide'.*ILS/LandslideLow-v0.*ILS/IowaGambling-v0"):
        make_task("Landslide")
    assert ils_gym.task_id("ils_gym:ils/matching-v0") == MATCHING


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_gymnasium_suggests_the_nearest_id(make):
    with pytest.raises(NameNotFound, match="Did you mean: `LandslideHigh`"):
        make("ils_gym:ILS/LandslideHi-v0")


def test_an_unknown_keyword_names_the_known_ones(task):
    for make in (task.single, lambda **keywords: task.vector(2, **keywords)):
        with pytest.raises(InputError, match=r"'colour'\. Choose from: .*(rounds|trials)"):
            make(colour=1)


def test_frameskip_is_refused_as_torchrl_expects():
    with pytest.raises(TypeError, match="unexpected keyword argument 'frameskip'"):
        gym.make(MATCHING, frameskip=1)


@pytest.mark.parametrize("id", ils_gym.task_ids())
@pytest.mark.parametrize(
    "value", [np.nan, np.inf, -1e30, pytest.param(10**400, id="huge"), "many", [], {}]
)
def test_every_keyword_is_checked(id, value):
    for name in make_task(id).keywords:
        with pytest.raises(InputError, match=name):
            gym.make(id, **{name: value})


@pytest.mark.parametrize(
    ("id", "keywords", "message"),
    [
        (LANDSLIDE, {"rounds": 0}, "whole number from 1 to 100,000, not 0"),
        (LANDSLIDE, {"rounds": 100_001}, "whole number from 1 to 100,000"),
        (LANDSLIDE, {"rounds": 2.5}, "whole number"),
        (LANDSLIDE, {"mitigation": 1.01}, "from 0 to 1, not 1.01"),
        (LANDSLIDE, {"mitigation": True}, "from 0 to 1, not True"),
        (LANDSLIDE, {"initial_income": 0}, "initial_income"),
        (LANDSLIDE, {"continuous": "false"}, "true or false"),
        (LANDSLIDE, {"rain": [0.5, 2]}, "rain must be a number from 0 to 1, not 2"),
        (LANDSLIDE, {"susceptibility": [[0.5, 0], [0.2, 1]]}, "must rise"),
        (LANDSLIDE, {"susceptibility": [0.1, 0.2]}, r"list of \[x, y\] points"),
        (LANDSLIDE, {"feedback_delay": "Never"}, 'unless "never"'),
        (LANDSLIDE, {"feedback_delay": 1001}, "from 0 to 1,000"),
        (MATCHING, {"schedule": "mars"}, "extremes, montague1996, rising-optimum, farming-on-mars"),
        (MATCHING, {"schedule": {"A": LINE}}, "or your own"),
        (MATCHING, {"schedule": {"A": LINE, "B": [[0, 1], [0.5, 1]]}}, "from x = 0 to x = 1"),
        (MATCHING, {"schedule": {"A": LINE, "B": [[0, -1], [1, 1]]}}, "y in schedule B"),
        (MATCHING, {"window": 1001}, "from 1 to 1,000"),
        (IOWA, {"payoffs": "bechara"}, "bechara1994, shuffled"),
        (IOWA, {"payoffs": DECKS | {"B": [1, 2]}}, "Deck B must be"),
        (IOWA, {"payoffs": DECKS | {"B": {"win": 1, "loss": -5}}}, "loss in deck B"),
        (IOWA, {"payoffs": DECKS | {"C": {"win": [1, 2], "loss": [0] * 3}}}, "2 wins and 3 losses"),
        (IOWA, {"payoffs": DECKS | {"D": {"win": 1, "loss": [0] * 2**15}}}, "at most 32,767"),
    ],
)
def test_a_bad_keyword_says_what_is_valid(id, keywords, message):
    with pytest.raises(InputError, match=message):
        gym.make(id, **keywords)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"num_envs": 0}, "num_envs must be a whole number from 1 to 1,000,000"),
        ({"num_envs": 1_000_001}, "num_envs must be a whole number from 1 to 1,000,000"),
        ({"num_envs": 200_000, "window": 1000}, "num_envs must be a whole number from 1 to 99,"),
        ({"autoreset_mode": "same"}, "NextStep, SameStep, Disabled"),
        ({"render_mode": "human"}, "rgb_array, ansi"),
    ],
)
def test_bad_vector_settings(keywords, message):
    with pytest.raises(InputError, match=message):
        gym.make_vec(MATCHING, **keywords)


@pytest.mark.parametrize(
    ("continuous", "action"),
    [(False, action) for action in (-1, 10, 2**64 - 1, 1.5, 1.0, np.nan, "1", None, [1, 2])]
    + [(True, action) for action in (-0.1, 1.1, np.nan, np.inf, "0.5", None, 1j, [0.1, 0.2])],
)
def test_a_bad_action_is_refused_and_costs_no_round(continuous, action):
    message = "a share from 0 to 1" if continuous else "a whole number from 0 to 9"
    for env, bad, good in [
        (gym.make(LANDSLIDE, continuous=continuous), action, 1),
        (gym.make_vec(LANDSLIDE, 2, continuous=continuous), [1, action], [1, 1]),
    ]:
        env.reset(seed=0)
        expected = env.step(good)[0]
        env.reset(seed=0)
        with pytest.raises(InputError, match=message):
            env.step(bad)
        assert np.array_equal(env.step(good)[0], expected)


@pytest.mark.parametrize("actions", [1, [1], [1, 1, 1], [[1], [1]]])
def test_a_vector_env_needs_one_action_per_copy(actions):
    envs = gym.make_vec(MATCHING, 2)
    envs.reset()
    with pytest.raises(InputError, match="Give 2 actions"):
        envs.step(actions)


def test_stepping_outside_an_episode(short_task):
    for env in (short_task.single(), short_task.vector(2, autoreset_mode="Disabled")):
        action = env.action_space.sample()
        with pytest.raises(ResetNeeded, match=r"Call reset\(\)"):
            env.step(action)
        env.reset()
        for _ in range(env.task.horizon):
            env.step(action)
        with pytest.raises(ResetNeeded, match=r"trials are over\. Call reset\("):
            env.step(action)


def test_bad_resets():
    envs = gym.make_vec(MATCHING, 2)
    with pytest.raises(InputError, match="Reset every copy once"):
        envs.reset(options={"reset_mask": np.array([True, False])})
    with pytest.raises(InputError, match="one for each of 2 copies"):
        envs.reset(seed=[1, 2, 3])
    for mask in ([True], [0, 1]):
        with pytest.raises(InputError, match="must hold 2 booleans"):
            envs.reset(options={"reset_mask": np.array(mask)})
