"""Behaviour measures, and what players saw of recorded trials."""

import gymnasium as gym
import numpy as np
import pytest

from ils_gym import make_task
from ils_gym.measures import general_measures

NAN = np.nan


def game(action, win, loss=None, **more):
    columns = {"action": action, "win": win, "loss": loss or [0] * len(win)} | more
    return {name: np.array(values)[:, None] for name, values in columns.items()}


def values(measures, games, **options):
    return {measure.name: list(measure(games, **options).ravel()) for measure in measures}


def same(found, **expected):
    assert {name: found[name] for name in expected} == {
        name: pytest.approx(row, nan_ok=True) for name, row in expected.items()
    }


def test_iowa():
    games = game([0, 0, 2, 2, 3, -1, 3], [100, 100, 50, 50, 50, 0, 50], [0, 150, 50, 0, 0, 0, 0])
    measures = make_task("ILS/IowaGambling-v0").measures
    same(
        values(measures, games),
        net_score=[-100, -100, 100, 100, 100, NAN, 100],
        rare_loss_decks=[0, 0, 0, 0, 1, NAN, 1],
        stay_after_win=[NAN, 1, NAN, NAN, 0, NAN, NAN],
        stay_after_loss=[NAN, NAN, 0, NAN, NAN, NAN, NAN],
    )
    same(values(measures, games, instead=2), stay_after_win=[NAN, 0, NAN, NAN, 1, NAN, NAN])


def test_where_everything_pays_a_loss_is_less_than_the_average_so_far():
    games = game([0, 0, 1, 1, 1], [0.5, 0.2, 0.4, 0.3, 0.9])
    same(
        values(make_task("ILS/Matching-v0").measures, games),
        share_A=[1, 1, 0, 0, 0],
        stay_after_win=[NAN, NAN, NAN, 1, NAN],
        stay_after_loss=[NAN, NAN, 0, NAN, 1],
    )


def test_with_no_task_and_no_losses_nothing_won_is_a_loss():
    games = game([0, 0, 1], [1, 0, 1])
    same(
        values(general_measures(["left", "right"], games["win"]), games),
        share_left=[1, 1, 0],
        stay_after_win=[NAN, 1, NAN],
        stay_after_loss=[NAN, NAN, 0],
    )


def test_the_best_arm_of_a_table_leaves_out_full_ties():
    task = make_task("ILS/RestlessBandit-v0", payoffs=[[1, 2, 2], [3, 3, 3], [9, 1, 1]])
    same(values(task.measures, game([2, 0, 1], [2, 3, 1])), best_arm=[1, NAN, 0])


def test_the_best_arm_before_and_after_a_reversal_is_inferred():
    task = make_task("ILS/ReversalLearning-v0", reverse_every=2)
    # Each outcome is four times as likely if A was best at first.
    sure = 4**3 / (4**3 + 1)
    same(values(task.measures, game([0, 1, 0], [1, 0, 0])), best_arm=[sure, 1 - sure, 1 - sure])
    recorded = game([0, 1, 0], [1, 0, 0], best_action=[1, 1, 0])
    same(values(task.measures, recorded), best_arm=[0, 1, 1])


def played(envs):
    """Games with all the info, and the observations and rewards that went with them."""
    envs.reset(seed=0)
    envs.action_space.seed(0)
    steps = []
    for _ in range(envs.task.horizon):
        action = envs.action_space.sample()
        observation, reward, _, _, info = envs.step(action)
        steps.append(info | {"action": action.ravel(), "seen": observation.T, "reward": reward})
    return {name: np.array([step[name] for step in steps]) for name in steps[0]}


@pytest.mark.parametrize("continuous", [False, True])
def test_the_investment_ratio_needs_only_action_win_and_loss(continuous):
    envs = gym.make_vec("ILS/LandslideHigh-v0", 20, continuous=continuous)
    games = played(envs)
    for names in (games, ("action", "win", "loss")):
        ratio = envs.task.measures[0]({name: games[name] for name in names})
        assert ratio == pytest.approx(games["investment_ratio"], abs=1e-6)


def test_the_net_score_follows_permuted_decks():
    envs = gym.make_vec("ILS/IowaGambling-v0", 20, permute_decks=True, trials=10)
    games = played(envs)
    assert np.array_equal(envs.task.measures[0](games), np.where(games["win"] == 50, 100, -100))


@pytest.mark.parametrize(
    ("id", "keywords"),
    [
        ("ILS/LandslideHigh-v0", {"norm": [0.1, 0.7]}),
        ("ILS/Matching-v0", {"observe_fraction": True, "trials": 50}),
        ("ILS/IowaGambling-v0", {}),
        ("ILS/RestlessBandit-v0", {}),
        ("ILS/ReversalLearning-v0", {"penalty": 2}),
    ],
)
def test_recorded_trials_give_what_the_player_saw(id, keywords):
    envs = gym.make_vec(id, 5, **keywords)
    games = played(envs)
    names = {"action", "win", "loss", "landslide", "p_landslide"} & set(games)
    seen, reward = envs.task.recorded({name: games[name] for name in names})
    scales = np.array(list(envs.task.observation_scales.values()))[1:, None]
    assert np.stack(seen, axis=1) / scales == pytest.approx(games["seen"][:, 1:], abs=1e-6)
    assert reward == pytest.approx(games["reward"])
