import json
import pickle
import random
import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import ils_agents
from ils_agents.baselines.settings import planned_steps, settings_for
from ils_agents.zoo import BASELINES
from ils_experiments.evaluation.episodes import play
from ils_gym import InputError, make_task

LOW, HIGH, MATCHING = "ILS/LandslideLow-v0", "ILS/LandslideHigh-v0", "ILS/Matching-v0"
# B pays 0.2 more on every trial, yet each A adds 0.7 to the next few. Greed scores about −1.
SHORT_MARS = {"schedule": "farming-on-mars", "trials": 16, "window": 2}


def mean_return(env, agent):
    return sum(step["reward"] for step in play(env, agent, seed=5)).mean()


def score(env, agent):
    zero, one = (mean_return(env, ils_agents.make(name, env)) for name in ("random", "best-fixed"))
    return (mean_return(env, agent) - zero) / (one - zero)


def barely_trained(algorithm, task=HIGH, seed=0, **keywords):
    env = gym.make(task, **keywords)
    return ils_agents.make(algorithm, env, total_timesteps=120, seed=seed)


@pytest.fixture(scope="module")
def saved_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("policy")
    barely_trained("ppo").save(folder)
    return folder


@pytest.fixture
def saved(saved_once, tmp_path):
    return shutil.copytree(saved_once, tmp_path / "policy")


@pytest.mark.parametrize("algorithm", BASELINES)
def test_learns_to_give_up_the_larger_immediate_reward(algorithm):
    env = gym.make_vec(MATCHING, 200, **SHORT_MARS)
    assert score(env, ils_agents.make(algorithm, env, total_timesteps=50_000)) > 0.7


def test_ppo_learns_the_low_condition_where_rewards_are_mostly_luck():
    env = gym.make_vec(LOW, 4000)
    agent = ils_agents.make("ppo", env, total_timesteps=700_000)
    # Random choice ends with 0.821 of the property, and always bin 9 with 0.925.
    assert 1 + mean_return(env, agent) > 0.91


def test_ppo_learns_a_continuous_share():
    env = gym.make_vec(HIGH, 1000, continuous=True)
    agent = ils_agents.make("ppo", env, total_timesteps=150_000)
    assert score(env, agent) > 0.7
    with pytest.raises(InputError, match="continuous"):
        agent.probabilities(env.reset()[0])


@pytest.mark.parametrize(
    ("task", "wealth"), [(LOW, 0.925), (HIGH, 0.454), ("ILS/LandslideTradeoff-v0", 0.680)]
)
def test_best_fixed_bin_ends_with_the_reference_wealth(task, wealth):
    env = gym.make_vec(task, 20_000)
    agent = ils_agents.make("best-fixed", env)
    assert 1 + mean_return(env, agent) == pytest.approx(wealth, abs=0.008)


def test_best_fixed_finds_a_mixture():
    # Each button pays 1 − its own share, so p pays about 2p(1 − p), which peaks at a half.
    env = gym.make(MATCHING, schedule={"A": [(0, 1), (1, 0)], "B": [(0, 0), (1, 1)]})
    chances = ils_agents.make("best-fixed", env).probabilities(env.reset()[0])
    assert chances == pytest.approx([0.5, 0.5], abs=0.03)


def test_random_shares_earn_what_random_bins_do():
    env = gym.make_vec(HIGH, 10_000, continuous=True)
    assert 1 + mean_return(env, ils_agents.make("random", env)) == pytest.approx(0.132, abs=0.006)


@pytest.mark.parametrize("name", [*BASELINES, "best-fixed"])
def test_plays_a_single_env_as_it_plays_one_copy(name):
    agent = barely_trained(name) if name in BASELINES else ils_agents.make(name, gym.make(HIGH))
    together = [step["action"][0] for step in play(gym.make_vec(HIGH, 1), agent, seed=2)]
    env = gym.make(HIGH)
    observation, _ = env.reset(seed=2)
    agent.reset(seed=2)
    for expected in together:
        assert agent.probabilities(observation).shape == (10,)
        assert agent.probabilities(observation).sum() == pytest.approx(1)
        action = agent.act(observation)
        assert type(action) is int and action == expected
        observation, *outcome = env.step(action)
        agent.update(action, *outcome)


@pytest.mark.parametrize("algorithm", BASELINES)
def test_a_loaded_policy_chooses_as_sb3s_network_does(algorithm, tmp_path):
    trained = barely_trained(algorithm)
    trained.save(tmp_path)
    env = gym.make_vec(HIGH, 20, autoreset_mode="SameStep")
    loaded, (observations, _) = ils_agents.make(tmp_path, env), env.reset(seed=0)
    ours = theirs = starts = None
    for _ in range(40):  # into a second episode
        actions, ours = loaded.predict(observations, ours, starts, deterministic=True)
        expected, theirs = trained.network.predict(observations, theirs, starts, deterministic=True)
        np.testing.assert_array_equal(actions, expected)
        observations, _, starts, _, _ = env.step(actions)


def test_recurrent_memory_builds_up_and_starts_afresh_with_each_episode():
    agent, env = barely_trained("recurrent-ppo"), gym.make(HIGH)
    first, _ = env.reset(seed=0)
    second = env.step(3)[0]
    at_first, without_memory = agent.probabilities(first), agent.probabilities(second)
    agent.update(agent.act(first), 0.0, False, False, {})
    assert not np.array_equal(agent.probabilities(second), without_memory)
    np.testing.assert_array_equal(agent.probabilities(first), at_first)


def test_one_seed_gives_one_policy_and_global_random_state_is_kept():
    def global_state():
        numpy_state = np.random.get_state()  # noqa: NPY002
        return pickle.dumps((random.getstate(), numpy_state, torch.get_rng_state().tolist()))

    before = global_state()
    first, again, other = (
        barely_trained("ppo", seed=seed).network.parameters_to_vector() for seed in (1, 1, 2**63)
    )
    assert np.array_equal(first, again) and not np.array_equal(first, other)
    assert global_state() == before


@given(
    algorithm=st.sampled_from(BASELINES),
    trials=st.integers(1, 100_000),
    window=st.integers(1, 1000),
    budget=st.integers(2, 10**8),
)
def test_default_settings_fit_any_task_and_budget(algorithm, trials, window, budget):
    task = make_task(MATCHING, trials=trials, window=window)
    settings = settings_for(algorithm, task, {"total_timesteps": budget})
    assert budget / 2 <= planned_steps(settings) <= budget
    assert settings_for(algorithm, task, settings) == settings  # all within their own ranges


@pytest.mark.parametrize(
    ("agent", "keywords", "message"),
    [
        ("ppo", {"learning_rat": 0.1}, "Choose from: total_timesteps.*learning_rate"),
        ("a2c", {"clip_range": 0.1}, "Unknown a2c setting"),
        ("ppo", {"learning_rate": float("nan")}, "learning_rate must be a number"),
        ("ppo", {"n_epochs": 1.5}, "whole number"),
        ("ppo", {"net_arch": 32}, r"\[32,32\]"),
        ("ppo", {"n_envs": 12, "group_size": 8}, "must divide"),
        ("ppo", {"n_envs": 100, "total_timesteps": 100}, "n_envs × n_steps"),
        ("ppo", {"seed": -1}, "seed"),
        ("best-fixed", {"seed": 1}, "nothing to set"),
        ("sac", {}, "Unknown agent 'sac'.*ppo"),
    ],
)
def test_bad_settings_are_refused(agent, keywords, message):
    with pytest.raises(InputError, match=message):
        ils_agents.make(agent, gym.make(HIGH), **keywords)


def test_unsuited_envs_are_refused(saved):
    with pytest.raises(InputError, match="dqn needs Discrete"):
        ils_agents.make("dqn", gym.make(HIGH, continuous=True))
    with pytest.raises(InputError, match="needs an ils-gym task"):
        ils_agents.make("ppo", gym.make("CartPole-v1"))
    for env in (gym.make(MATCHING), gym.make(HIGH, bins=5), gym.make(HIGH, continuous=True)):
        with pytest.raises(InputError, match="cannot play"):
            ils_agents.load(saved, env)
    with pytest.raises(InputError, match="10 finite numbers"):
        ils_agents.load(saved).act(np.zeros(5))


def test_saving_never_replaces_a_policy(saved):
    with pytest.raises(InputError, match="already holds"):
        ils_agents.load(saved).save(saved)


def test_loading_runs_no_code(saved, tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    torch.save({"weight": Touch()}, saved / "weights.pt")
    with pytest.raises(InputError, match="plain weights"):
        ils_agents.load(saved)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2}, "format version is 2"),
        ({"algorithm": "dqn"}, "Unknown dqn setting"),
        ({"n_actions": 4}, "plain weights"),
        ({"settings": {"net_arch": [10**9]}}, "width"),
        ({"settings": None}, "settings an object"),
    ],
)
def test_a_changed_record_is_refused(saved, change, message):
    file = saved / "policy.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | change))
    with pytest.raises(InputError, match=message):
        ils_agents.load(saved)


@pytest.mark.parametrize("name", ["policy.json", "weights.pt"])
def test_a_cut_or_missing_file_is_refused(saved, name):
    file = saved / name
    file.write_bytes(file.read_bytes()[:100])
    with pytest.raises(InputError, match=f"Cannot use .*{name}"):
        ils_agents.load(saved)
    file.unlink()
    with pytest.raises(InputError, match=f"has no {name}"):
        ils_agents.load(saved)


def test_a_policy_saved_in_format_1_still_opens_and_invests():
    """It was trained in the high condition, where the top bin leaves 0.454 of the wealth."""
    env = gym.make_vec("ILS/LandslideHigh-v0", 4000)
    policy = ils_agents.load(Path(__file__).with_name("policy_format_1"), env)
    observations, _ = env.reset(seed=0)
    policy.reset(seed=0)
    returns = 0
    for _ in range(30):
        observations, rewards, *_ = env.step(policy.act(observations))
        returns += rewards.mean()
    assert 1 + returns == pytest.approx(0.454, abs=0.03)
