"""Agents that are made for wrapped envs, and for vector envs whose copies differ."""

from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import SyncVectorEnv
from gymnasium.wrappers import RecordEpisodeStatistics, TransformReward, vector
from stable_baselines3.common.env_util import make_vec_env

import ils_agents
from ils_agents.baselines import learning
from ils_gym import InputError

IOWA, MATCHING = "ILS/IowaGambling-v0", "ILS/Matching-v0"
A_PAYS = {"schedule": {"A": [(0, 1), (1, 1)], "B": [(0, 0), (1, 0)]}, "trials": 4}


def negated(env):
    return TransformReward(env, np.negative)


@pytest.mark.parametrize(("wrap", "best"), [(RecordEpisodeStatistics, 0), (negated, 1)])
def test_a_baseline_learns_the_wrapped_envs_rewards(wrap, best):
    env = wrap(gym.make(MATCHING, **A_PAYS))
    agent = ils_agents.make("ppo", env, total_timesteps=4000, learning_rate=0.02)
    assert agent.probabilities(env.reset()[0])[best] > 0.9


@pytest.mark.parametrize(
    "make",
    [
        lambda: vector.TransformReward(gym.make_vec(IOWA, 2), np.negative),
        lambda: gym.make_vec(IOWA, 2, "sync", wrappers=[negated]),
        lambda: make_vec_env(IOWA, 2, wrapper_class=negated),
        lambda: gym.make_vec(IOWA, 2, max_episode_steps=5),
    ],
)
def test_wrappers_that_cannot_be_copied_are_refused(make):
    with pytest.raises(InputError, match=r"cannot copy (TransformReward|TimeLimit)"):
        ils_agents.make("ppo", make())


def test_wrappers_that_only_watch_change_nothing():
    envs = gym.make(IOWA), make_vec_env(IOWA, 2), vector.RecordEpisodeStatistics(gym.make_vec(IOWA))
    agents = [ils_agents.make("a2c", env, total_timesteps=100) for env in envs]
    assert len({agent.network.parameters_to_vector().tobytes() for agent in agents}) == 1


def test_training_does_not_cut_a_rare_large_loss(monkeypatch):
    met = []
    monkeypatch.setattr(
        learning._Hooks, "_on_step", lambda hooks: met.append(hooks.locals["rewards"].min()) or True
    )
    steady = {"win": 1, "loss": 0}
    payoffs = {"A": {"win": 1, "loss": [0] * 199 + [1e5]}, "B": steady, "C": steady, "D": steady}
    env = gym.make(IOWA, payoffs=payoffs, shuffle=True, trials=2)
    ils_agents.make("a2c", env, total_timesteps=2000, group_size=1, learning_rate=1e-8)
    assert min(met) < -10  # where SB3 would stop


def mixed(**values):
    ((name, each),) = values.items()
    return SyncVectorEnv([partial(gym.make, IOWA, **{name: value}) for value in each])


def test_each_copy_has_its_own_outcome_scale():
    env = mixed(outcome_scale=[100, 10, 100])
    agent = ils_agents.make("q-learning", env, learning_rate=[1, 1, 0.5], inverse_temperature=0.3)
    first, _ = env.reset(seed=0)
    actions = np.zeros(3, int)
    second, *outcome = env.step(actions)
    agent.update(actions, *outcome)
    # Deck A's first card wins 100, which these copies learn as 1, 10 and 0.5.
    weights = np.exp(0.3 * np.array([1, 10, 0.5]))
    assert agent.probabilities(second)[:, 0] == pytest.approx(weights / (weights + 3))
    _, state = agent.predict(first)
    assert agent.predict(second, state, deterministic=True)[0].tolist() == [0, 0, 0]


def test_references_suit_each_copy_and_a_baseline_refuses_to_pick_one():
    decks = [{d: {"win": int(d == best), "loss": 0} for d in "ABCD"} for best in "DBD"]
    env = mixed(payoffs=decks)
    assert ils_agents.make("optimal", env).act(env.reset()[0]).tolist() == [3, 1, 3]
    with pytest.raises(InputError, match="these copies differ"):
        ils_agents.make("ppo", env)
