from dataclasses import dataclass
from functools import cache
from itertools import product

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ils_agents
from ils_agents.playing import play
from ils_gym import InputError, Task, make_env, make_task, make_vec
from ils_gym.task import happens

IOWA, MATCHING = "ILS/IowaGambling-v0", "ILS/Matching-v0"
RESTLESS, REVERSAL = "ILS/RestlessBandit-v0", "ILS/ReversalLearning-v0"


def mean_return(env, agent="optimal"):
    player = ils_agents.make(agent, env) if isinstance(agent, str) else agent
    return sum(step["reward"] for step in play(env, player, seed=1)).mean()


def best_of_all_sequences(task):
    plans = np.array(list(product(range(task.n_actions), repeat=task.horizon))).T
    env = make_vec(task, plans.shape[1])
    env.reset(seed=0)
    return sum(env.step(actions)[1] for actions in plans).max()


@pytest.mark.parametrize(
    ("task", "keywords", "score", "within"),
    [
        (IOWA, {}, 1.34, 0.01),
        (MATCHING, {"schedule": "rising-optimum"}, 1.003, 0.0005),
        (MATCHING, {"schedule": "farming-on-mars"}, 1.003, 0.0005),
    ],
)
def test_exact_optima_have_the_known_scores(task, keywords, score, within):
    env = make_vec(task, 500, **keywords)
    optimal = ils_agents.make("optimal", env)
    zero, one = mean_return(env, "random"), mean_return(env, "best-fixed")
    assert (mean_return(env, optimal) - zero) / (one - zero) == pytest.approx(score, abs=within)
    assert optimal.solution.exact and "Unlike a player, it knows" in optimal.solution.label


def test_the_search_beats_the_known_cycle_and_does_not_claim_to_be_exact():
    env = make_vec(MATCHING, schedule="montague1996")
    optimal = ils_agents.make("optimal", env)
    cycle = ils_agents.make(lambda seen: int(round(seen[0] * 250) % 67 >= 35), env)
    assert mean_return(env, optimal) >= mean_return(env, cycle)
    assert "not a proven optimum" in optimal.solution.label


def test_the_trade_off_rule_reaches_the_reference_wealth():
    env = make_vec("ILS/LandslideTradeoff-v0", 40_000)
    assert 1 + mean_return(env) == pytest.approx(0.870, abs=0.006)


@given(
    rewards=st.lists(st.integers(0, 9), min_size=6, max_size=6),
    window=st.integers(1, 5),
    trials=st.integers(1, 8),
)
def test_matching_optimum_is_the_best_of_all_sequences(rewards, window, trials):
    curves = [list(zip((0, 0.5, 1), part, strict=True)) for part in (rewards[:3], rewards[3:])]
    schedule = dict(zip("AB", curves, strict=True))
    task = make_task(MATCHING, schedule=schedule, window=window, trials=trials)
    assert mean_return(make_vec(task)) == pytest.approx(best_of_all_sequences(task))


def table_of(losses):
    return {label: {"win": 5, "loss": own} for label, own in zip("ABCD", losses, strict=True)}


DECKS = st.lists(st.lists(st.integers(0, 9), min_size=1, max_size=3), min_size=4, max_size=4)


@given(losses=DECKS, trials=st.integers(1, 5))
def test_iowa_optimum_is_the_best_of_all_sequences(losses, trials):
    task = make_task(IOWA, payoffs=table_of(losses), trials=trials)
    assert mean_return(make_vec(task)) == pytest.approx(best_of_all_sequences(task))


@pytest.mark.parametrize(
    "losses", [[[0, 9], [4, 4], [0, 0, 0, 18], [1, 8]], [[0, 0, 14], [4], [0, 9], [9, 9, 0]]]
)
def test_counting_shuffled_cards_earns_what_a_full_search_expects(losses):
    @cache
    def worth(left, trials):
        def after(deck, card):
            rest = left[deck][:card] + left[deck][card + 1 :] or tuple(losses[deck])
            return 5 - left[deck][card] + worth((*left[:deck], rest, *left[deck + 1 :]), trials - 1)

        draws = ([after(deck, card) for card in range(len(left[deck]))] for deck in range(4))
        return max(map(np.mean, draws)) if trials else 0

    env = make_vec(IOWA, 20_000, payoffs=table_of(losses), trials=7, shuffle=True, reward_scale=1)
    expected = worth(tuple(map(tuple, losses)), 7)
    assert expected > 7 * 1 + 1  # more than the steady deck pays
    assert mean_return(env) == pytest.approx(expected, abs=0.15)


def test_permuted_decks_are_told_apart():
    # The known order pays 35.25, and the best deck throughout 25.
    assert 33 < mean_return(make_vec(IOWA, 200, permute_decks=True)) <= 35.25 + 1e-9


def test_a_sure_reversal_costs_half_a_miss():
    env = make_vec(REVERSAL, 4000, probabilities=[0, 1, 0], trials=12, reverse_every=5)
    assert mean_return(env) == pytest.approx(12 - (0 + 1 + 2) / 3, abs=0.05)
    assert not ils_agents.make("optimal", env).solution.exact


def test_the_restless_bandit():
    assert mean_return(make_vec(RESTLESS, payoffs=[[1, 5], [7, 2], [3, 4]])) == pytest.approx(0.16)
    env = make_vec(RESTLESS, 500)
    assert mean_return(env) > mean_return(env, "kalman") > mean_return(env, "random")


@dataclass(kw_only=True)
class Coins(Task):
    """One of two coins, drawn for the episode, always wins. The other never does."""

    draws = 1
    horizon, action_labels = 20, ("left", "right")
    features = {"action": 1, "win": 1, "loss": 1}  # noqa: RUF012

    def luck(self, draws, trial, site):
        return (np.broadcast_to(happens(site, 0.5), draws[0].shape),)

    def start(self):
        return (), (0, 0.0, 0.0)

    def step(self, state, action, luck):
        win = (action == luck[0]) * 1.0
        return (), (action, win, 0 * win), win, {"win": win, "loss": 0 * win}


def test_a_users_task_gets_a_tuned_learner():
    assert mean_return(make_vec(Coins(), 2000)) == pytest.approx(19.5, abs=0.1)


def test_it_plays_a_single_env_and_refuses_one_with_other_rewards():
    env = make_env(IOWA)
    agent, (observation, _), total = ils_agents.make("optimal", env), env.reset(), 0
    for _ in range(100):
        action = agent.act(observation)
        observation, *outcome = env.step(action)
        agent.update(action, *outcome)
        total += outcome[0]
    assert total == pytest.approx(35.25)
    with pytest.raises(InputError, match="TransformReward"):
        ils_agents.make("optimal", gym.wrappers.TransformReward(env, np.negative))
