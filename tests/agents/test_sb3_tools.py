"""Our VecEnv, and our agents, in Stable-Baselines3's own tools."""

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecNormalize

import ils_agents
from ils_agents.baselines.vec_env import TaskVecEnv
from ils_experiments.evaluation.episodes import play
from ils_gym import InputError, task_ids

HIGH, IOWA = "ILS/LandslideHigh-v0", "ILS/IowaGambling-v0"
# Agents whose returns are far from chance, so that one that failed to learn would show.
PLAYERS = [
    (HIGH, {}, "reactive", {"start": 0.1, "rise": 1.0, "relax": 0.02, "precision": 100.0}),
    (IOWA, {"trials": 40}, "q-learning", {"learning_rate": 0.1, "inverse_temperature": 20.0}),
    ("ILS/Matching-v0", {"trials": 40, "window": 4}, "leaky-risk", {}),
]


def own_returns(task, keywords, agent, parameters):
    env = gym.make_vec(task, 2000, **keywords)
    return sum(step["reward"] for step in play(env, ils_agents.make(agent, env, **parameters), 0))


def standard_errors_apart(one, other):
    error = np.sqrt(np.var(one) / len(one) + np.var(other) / len(other))
    return abs(np.mean(one) - np.mean(other)) / error


def check_evaluate_policy(env, episodes, task, keywords, name, parameters):
    agent = ils_agents.make(name, env, **parameters)
    agent.reset(seed=1)
    returns, _ = evaluate_policy(
        agent, env, episodes, deterministic=False, return_episode_rewards=True
    )
    env.close()
    assert len(returns) == episodes
    assert standard_errors_apart(returns, own_returns(task, keywords, name, parameters)) < 3.5
    assert standard_errors_apart(returns, own_returns(task, keywords, "random", {})) > 3.5


@pytest.mark.parametrize("player", PLAYERS, ids=lambda player: player[2])
def test_evaluate_policy_matches_our_loop_on_our_vec_env(player):
    check_evaluate_policy(TaskVecEnv(player[0], 200, 1, **player[1]), 400, *player)


@pytest.mark.parametrize("player", PLAYERS, ids=lambda player: player[2])
def test_evaluate_policy_matches_our_loop_on_dummy_vec_env(player):
    env = make_vec_env(player[0], 100, 1, env_kwargs=player[1], vec_env_cls=DummyVecEnv)
    check_evaluate_policy(env, 200, *player)


def test_evaluate_policy_matches_our_loop_on_subproc_vec_env():
    env = make_vec_env(f"ils_gym:{HIGH}", 2, 1, vec_env_cls=SubprocVecEnv)
    check_evaluate_policy(env, 160, *PLAYERS[0])


def test_normalised_observations_are_refused():
    env = VecNormalize(TaskVecEnv(HIGH, 4, 0))
    with pytest.raises(InputError, match="normalised"):
        evaluate_policy(ils_agents.make("pvl2", env), env, deterministic=False)


@pytest.mark.parametrize("task", task_ids())
def test_vec_env_steps_as_sb3s_own_does(task):
    # With one copy, the native env and a single env read the same stream from a seed.
    ours, theirs = TaskVecEnv(task, 1, seed=3), make_vec_env(task, 1, seed=3)
    np.testing.assert_array_equal(ours.reset(), theirs.reset())
    moves = np.random.default_rng(0).integers(2, size=(ours.env.task.horizon + 3, 1))
    for actions in moves:
        (*got, (info,)), (*expected, (their_info,)) = ours.step(actions), theirs.step(actions)
        for one, other in zip(got, expected, strict=True):
            np.testing.assert_allclose(one, other, rtol=1e-6)
            assert one.dtype == other.dtype
        assert info.keys() == their_info.keys()
        their_info.get("episode", {}).pop("t", None)
        for name, value in their_info.items():
            assert info[name] == pytest.approx(value, abs=1e-6)


def test_vec_env_copies_have_their_own_infos_and_luck():
    env = TaskVecEnv(HIGH, 3, seed=0)
    env.reset()
    infos = env.step(np.array([0, 5, 5]))[3]
    assert [int(10 * info["investment_ratio"]) for info in infos] == [0, 5, 5]
    assert infos[1]["investment"] != infos[2]["investment"]


def test_vec_env_shares_attributes_between_copies():
    env = TaskVecEnv(HIGH, 3, rounds=7)
    env.set_attr("note", "x")
    assert env.get_attr("note", [0, 2]) == ["x", "x"]
    assert env.get_attr("task", 1)[0].rounds == 7
    with pytest.raises(InputError, match="change together"):
        env.env_method("reset", indices=[1])
    with pytest.raises(InputError, match="rounds"):
        TaskVecEnv(HIGH, 3, round=7)
