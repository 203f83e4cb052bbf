"""Gymnasium's conventions, for every registered task."""

import copy
import pickle
import subprocess
import sys
import warnings
from itertools import combinations
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode
from hypothesis import given, settings
from hypothesis import strategies as st

COPIES = 3
AUTORESETTING = ["NextStep", "SameStep"]


@pytest.fixture(params=["single", *AUTORESETTING])
def make(request, short_task):
    if request.param == "single":
        return short_task.single
    return lambda **more: short_task.vector(COPIES, autoreset_mode=request.param, **more)


def run(env, steps=14, after=lambda result: None, action_seed=0):
    """A copy of all that the env returns over some steps. `after` gets the originals."""
    env.action_space.seed(action_seed)
    results = []
    for _ in range(steps):
        action = env.action_space.sample()
        returned = [env.step(action)]
        if returned[0][2] is True:
            returned.append(env.reset())
        results += copy.deepcopy(returned)
        after((action, *returned))
    return results


def started(env, seed=0):
    env.reset(seed=seed)
    return env


def same(first, second):
    return data_equivalence(first, second, exact=True)


def test_gymnasium_checker_passes(task):
    with warnings.catch_warnings(action="error"):
        warnings.filterwarnings("ignore", ".*For Box action spaces, we recommend")
        check_env(task.single(), skip_render_check=True)


def test_stable_baselines_checker_passes(task):
    from stable_baselines3.common.env_checker import check_env

    with warnings.catch_warnings(action="error"):
        warnings.filterwarnings("ignore", ".*symmetric and normalized Box")
        check_env(task.single())


def test_an_episode_returns_plain_values_within_the_spaces(task):
    env = started(task.single())
    *steps, _ = run(env, env.task.horizon)
    for trial, (observation, reward, terminated, truncated, info) in enumerate(steps, 1):
        assert observation in env.observation_space
        assert type(reward) is float
        assert terminated is (trial == env.task.horizon)
        assert truncated is False
        assert all(type(value) in (float, int, bool) and value == value for value in info.values())
        assert min(info["win"], info["loss"]) >= 0


def test_seen_is_the_observation_in_the_tasks_units(task):
    env = started(task.single())
    observation = env.step(env.action_space.sample())[0]
    scales = env.task.observation_scales
    assert list(env.seen)[:4] == ["trial", "action", "win", "loss"]
    assert observation == pytest.approx([env.seen[name] / scales[name] for name in scales])


seeds = st.integers(0, 2**64 - 1)


def per_copy(values):
    return st.lists(values, min_size=COPIES, max_size=COPIES)


resets = st.tuples(per_copy(st.booleans()).filter(any), st.none() | per_copy(st.none() | seeds))


@pytest.mark.parametrize("mode", AutoresetMode)
@settings(max_examples=10)
@given(per_copy(seeds), st.lists(st.tuples(st.integers(0, 12), resets), min_size=1, max_size=4))
def test_vector_env_agrees_with_single_envs(short_task, mode, first_seeds, script):
    ours = short_task.vector(COPIES, autoreset_mode=mode)
    theirs = gym.vector.SyncVectorEnv([short_task.single] * COPIES, autoreset_mode=mode)
    assert (ours.action_space, ours.observation_space) == (
        theirs.action_space,
        theirs.observation_space,
    )

    def agree(call):
        result, expected = call(ours), call(theirs)
        assert same(result, expected), (result, expected)
        return result

    def reset(mask, seed=None):
        agree(lambda envs: envs.reset(seed=seed, options={"reset_mask": np.array(mask)}))

    agree(lambda envs: envs.reset(seed=first_seeds))
    ours.action_space.seed(first_seeds[0])
    for steps, (mask, seed) in [*script, (12, script[0][1])]:
        for _ in range(steps):
            actions = ours.action_space.sample()
            terminated = agree(lambda envs, actions=actions: envs.step(actions))[2]
            if mode is AutoresetMode.DISABLED and terminated.any():
                reset(terminated)
        reset(mask, seed)


def test_single_and_vector_agree_past_the_luck_dealt_ahead():
    single = started(gym.make("ILS/LandslideHigh-v0", rounds=400), seed=7)
    vector = gym.make_vec("ILS/LandslideHigh-v0", 50, rounds=400, autoreset_mode="SameStep")
    vector.reset(seed=[7] * 50)
    for _ in range(1300):
        _, reward, terminated, _, _ = single.step(3)
        assert vector.step(np.full(50, 3))[1][-1] == reward
        if terminated:
            single.reset()


def scribble(value):
    if isinstance(value, np.ndarray) and value.dtype != object:
        value[...] = ~value if value.dtype == bool else value + 7
    elif isinstance(value, dict):
        scribble(tuple(value.values()))
        value.clear()
    elif isinstance(value, tuple | np.ndarray):
        for item in {id(item): item for item in value}.values():
            scribble(item)


def test_writing_into_results_changes_nothing_later(make):
    env = make()
    scribble(env.reset(seed=0))
    assert same(run(env, after=scribble), run(started(make())))


def test_one_steps_results_share_no_memory(short_task):
    envs = started(short_task.vector(COPIES))
    *arrays, info = envs.step(envs.action_space.sample())
    arrays += [value for name, value in info.items() if not name.startswith("_")]
    assert not any(np.shares_memory(*pair) for pair in combinations(arrays, 2))


def test_later_steps_leave_results_as_they_were(make):
    kept = []
    copies = run(started(make()), after=lambda result: kept.extend(result[1:]))
    assert same(kept, copies)


def test_an_env_pickles_in_the_middle_of_an_episode(make):
    env = started(make())
    run(env, 3)
    twin = pickle.loads(pickle.dumps(env))
    assert same(run(twin), run(env))


def test_the_spec_survives_json(make):
    env = make()
    remake = gym.make if isinstance(env, gym.Env) else gym.make_vec
    twin = remake(EnvSpec.from_json(env.spec.to_json()))
    assert same(run(started(twin)), run(started(env)))


def test_a_seed_starts_the_same_episodes_again(make):
    env = make()
    first = run(started(env, seed=2**64 - 1))
    assert same(run(started(env, seed=2**64 - 1)), first)


def first_wins(envs, seed):
    envs.reset(seed=seed)
    return envs.step(np.zeros(envs.num_envs, int))[-1]["win"].tolist()


def test_seeds_copies_and_episodes_share_no_luck():
    envs = gym.make_vec("ILS/LandslideLow-v0", 100)
    seeds = [0, None, None, 1, None, 2, 2**32, 2**63, 2**64 - 1]
    wins = [win for seed in seeds for win in first_wins(envs, seed)]
    assert len(set(wins)) == len(wins)


def test_a_copys_luck_does_not_depend_on_the_number_of_copies():
    few, many = (first_wins(gym.make_vec("ILS/LandslideLow-v0", n), 5) for n in (2, 500))
    assert few == many[:2]


def test_global_random_state_is_left_alone(task):
    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    for env in (task.single(), task.vector(2)):
        run(started(env, seed=None), 3)
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002


def test_playing_loads_no_heavy_library():
    program = """
import sys, gymnasium as gym, ils_gym
for id in ils_gym.task_ids():
    for make in (gym.make, gym.make_vec):
        for mode in ("rgb_array", "ansi"):
            env = make(id, render_mode=mode)
            env.reset()
            env.step(env.action_space.sample())
        env.render()
print(sorted({"torch", "pandas", "matplotlib", "scipy", "ils_agents"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"


def test_the_manuals_new_task_gets_envs_and_rendering(tmp_path, monkeypatch, request):
    page = (Path(__file__).parents[2] / "docs" / "environments.md").read_text(encoding="utf-8")
    (tmp_path / "bandit.py").write_text(
        page.split("<!-- file: bandit.py -->\n```python\n")[1].split("```")[0]
    )
    monkeypatch.syspath_prepend(tmp_path)
    request.addfinalizer(lambda: gym.registry.pop("ILS/Bandit-v0"))
    request.addfinalizer(lambda: sys.modules.pop("bandit"))

    check_env(gym.make("bandit:ILS/Bandit-v0", render_mode="rgb_array"))
    ours, theirs = (gym.make_vec("ILS/Bandit-v0", 2, mode) for mode in (None, "sync"))
    assert same(run(started(ours, [1, 2]), 60), run(started(theirs, [1, 2]), 60))
    env = started(gym.make("ILS/Bandit-v0", render_mode="ansi", chance=1))
    env.step(1)
    assert " ".join(env.render().split()) == "Trial 1 of 50 choice risky █ win 3 █ loss 0 ▁ total 3"
