"""Distributions of tasks, time limits, and changes that are refused."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from ils_gym import InputError, make_task, make_vec

HIGH, IOWA, REVERSAL = "ILS/LandslideHigh-v0", "ILS/IowaGambling-v0", "ILS/ReversalLearning-v0"


def infos(envs, action, steps, name):
    envs.reset(seed=0)
    return np.array([envs.step(np.full(envs.num_envs, action))[-1][name] for _ in range(steps)])


def test_a_range_is_drawn_evenly_for_each_episode_and_scales_stay_fixed():
    ranges = {"initial_income": {"range": [100, 500]}, "p_injury": {"range": [0, 1]}}
    envs = gym.make_vec(HIGH, 2000, **ranges)
    observations, _ = envs.reset(seed=0)
    income, injury = envs.drawn["initial_income"], envs.drawn["p_injury"]
    assert stats.kstest(income, "uniform", (100, 400)).pvalue > 0.001
    assert observations[:, 7] == pytest.approx(income / 500)
    assert np.array_equal(envs.step(np.zeros(2000, int))[-1]["income"], income)
    envs.reset()
    assert np.corrcoef([income, injury, envs.drawn["initial_income"]]) == pytest.approx(
        np.eye(3), abs=0.08
    )


def test_a_range_of_whole_numbers_includes_both_ends():
    envs = gym.make_vec(REVERSAL, 100, reverse_every={"range": [2, 4]})
    best = infos(envs, 0, 5, "best_action")
    assert np.array_equal((best != best[0]).argmax(axis=0), envs.drawn["reverse_every"])
    assert set(envs.drawn["reverse_every"]) == {2, 3, 4}


def test_each_copy_plays_as_a_single_env_with_its_own_value(play):
    chances = [0.0, 0.4, 1.0]
    envs = gym.make_vec(HIGH, 3, p_property={"per_copy": chances})
    envs.reset(seed=[5, 5, 5])
    losses = np.array([envs.step([0, 0, 0])[-1]["loss"] for _ in range(30)]).T
    assert losses.tolist() == [play(HIGH, [0] * 30, 5, p_property=p)["loss"] for p in chances]


@pytest.mark.parametrize(
    ("id", "keywords", "message"),
    [
        (HIGH, {"mitigation": {"range": [-1, 1]}}, "mitigation must be a number from 0 to 1"),
        (HIGH, {"mitigation": {"range": [1, 0]}}, r"must be \[low, high\]"),
        (HIGH, {"mitigation": {"range": "wide"}}, "range of mitigation"),
        (HIGH, {"mitigation": {"per_copy": [0.1, 0.2]}}, "each of 2 copies, but the env has"),
        (HIGH, {"rounds": {"range": [5, 9]}}, "rounds must be the same"),
        (HIGH, {"bins": {"range": [5, 9]}}, "bins must be the same"),
        (HIGH, {"feedback_delay": {"range": [0, 3]}}, "feedback_delay must be the same"),
        (HIGH, {"outcome_scale": {"range": [1, 3]}}, "outcome_scale must be the same"),
        ("ILS/Matching-v0", {"window": {"range": [5, 9]}}, "window must be the same"),
        (REVERSAL, {"trials": {"range": [5, 9]}}, "trials must be the same"),
        (REVERSAL, {"reverse_every": {"range": [1.5, 9]}}, "whole number"),
        (REVERSAL, {"reverse_every": {"per_copy": [1, 2.5, 9]}}, "whole number"),
    ],
)
def test_what_cannot_vary_is_refused(id, keywords, message):
    for make in (gym.make, lambda id, **keywords: gym.make_vec(id, 3, **keywords)):
        with pytest.raises(InputError, match=message):
            make(id, **keywords)


def test_a_task_keeps_its_ranges_when_it_is_made_again():
    task = make_task(HIGH, p_property={"range": [0.1, 0.3]})
    assert task != make_task(HIGH)
    assert make_vec(task.lasting(5), 2).task.keywords["p_property"] == {"range": [0.1, 0.3]}


def test_every_order_of_the_decks_is_as_likely():
    envs = gym.make_vec(IOWA, 4800, permute_decks=True)
    assert stats.chisquare(np.bincount(infos(envs, 0, 1, "deck_order")[0])).pvalue > 0.001
    envs.reset(seed=0)
    totals = [sum(envs.step(np.full(4800, deck))[1] for _ in range(3)) for deck in range(4)]
    assert (np.sort(totals, axis=0).T == [1, 1.5, 1.5, 3]).all()


@settings(max_examples=8)
@given(st.integers(1, 33))
def test_a_shuffled_deck_deals_each_card_once_before_any_comes_again(size):
    payoffs = {d: {"win": 1, "loss": list(range(size if d == "C" else 4))} for d in "ABCD"}
    envs = gym.make_vec(IOWA, 500, payoffs=payoffs, shuffle=True)
    passes = infos(envs, 2, 3 * size, "loss").astype(int).reshape(3, size, 500)
    assert (np.sort(passes, axis=1) == np.arange(size)[:, None]).all()
    if size > 1:
        for cards in (passes[0, 0], passes[1, -1], (passes[1, 0] - passes[0, 0]) % size):
            assert stats.chisquare(np.bincount(cards, minlength=size)).pvalue > 1e-4


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_changes_to_a_made_env_are_refused(make):
    env = make(HIGH).unwrapped
    with pytest.raises(InputError, match="Make a new env with p_property="):
        env.task.p_property = 0
    with pytest.raises(InputError, match="Make a new env"):
        env.task = make_task(HIGH)
    with pytest.raises(InputError, match="Unknown reset option 'p_property'"):
        env.reset(options={"p_property": 0})
    env.reset(options={"minari_autoseed": False})


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("limit", [1, 3, 4, 5])
def test_max_episode_steps_is_gymnasiums_time_limit(mode, limit):
    keywords = {"max_episode_steps": limit, "rounds": 4}
    ours = gym.make_vec(HIGH, 2, autoreset_mode=mode, **keywords)
    theirs = gym.make_vec(HIGH, 2, "sync", {"autoreset_mode": mode}, **keywords)
    for envs in (ours, theirs):
        envs.reset(seed=[1, 2])
    for step in range(14):
        if step == 7:
            for envs in (ours, theirs):
                envs.reset(options={"reset_mask": np.array([True, False])})
        assert data_equivalence(ours.step([3, 4]), theirs.step([3, 4]), exact=True)


def test_the_norm_is_shown_before_each_round_and_changes_nothing_else(play):
    plain, told = play(HIGH, [4] * 4), play(HIGH, [4] * 4, norm=[0.25, 0.5, 1])
    assert gym.make(HIGH, norm=[0.25, 0.5, 1]).reset()[0][-1] == 0.25
    assert [observation[-1] for observation in told["observation"]] == [0.5, 1, 0.25, 0.5]
    assert np.array_equal(np.array(told["observation"])[:, :-1], plain["observation"])
    assert told["reward"] == plain["reward"]
