import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

from ils_gym import InputError

RESTLESS, REVERSAL = "ILS/RestlessBandit-v0", "ILS/ReversalLearning-v0"


def pulls(id, arm, copies=2000, **keywords):
    """Each info entry and the reward, as (trials, copies), for always pulling one arm."""
    envs = gym.make_vec(id, copies, **keywords)
    envs.reset(seed=0)
    steps = [envs.step(np.full(copies, arm)) for _ in range(envs.task.horizon)]
    infos = [step[-1] | {"reward": step[1]} for step in steps]
    return {name: np.array([info[name] for info in infos]) for name in infos[0]}


def test_the_walk_has_the_published_moments():
    played = pulls(RESTLESS, 2)
    wins = played["win"]
    assert wins.shape[0] == 150
    assert set(np.unique(wins)) == set(range(1, 101))
    assert np.array_equal(played["reward"], wins / 100)
    assert wins[[0, -1]].mean(axis=1) == pytest.approx([50, 50], abs=1.2)
    assert wins[[0, -1]].std(axis=1) == pytest.approx([np.hypot(15.5, 4)] * 2, rel=0.05)
    for lag in (1, 40):
        change = 2 * 15.52**2 * (1 - 0.9836**lag) + 2 * (4**2 + 1 / 12)
        assert (wins[lag:] - wins[:-lag]).var() == pytest.approx(change, rel=0.04)


def test_arms_wander_apart_and_the_best_pays_most():
    arms = [pulls(RESTLESS, arm, noise_sd=0, trials=20) for arm in range(4)]
    wins = np.array([arm["win"] for arm in arms])
    for values in (wins[:, 0], np.diff(wins, axis=1).reshape(4, -1)):
        assert np.corrcoef(values) == pytest.approx(np.eye(4), abs=0.08)
    assert np.array_equal(np.choose(arms[0]["best_action"], wins), wins.max(axis=0))


def test_the_walk_does_not_depend_on_how_much_luck_is_dealt_at_once():
    few, many = (pulls(RESTLESS, 0, copies, trials=30)["win"] for copies in (2, 9000))
    assert np.array_equal(few, many[:, :2])


def test_a_table_replays_every_outcome_of_965_people(shared):
    data = pd.read_csv(shared / "data" / "bahrami2020.csv")
    replayed = 0
    for _, rows in data.groupby("payoff_structure"):
        table = rows.filter(like="reward_")[:150].to_numpy().tolist()
        choices, rewards = (rows[x].to_numpy().reshape(-1, 150).T for x in ("choice", "reward"))
        envs = gym.make_vec(RESTLESS, choices.shape[1], payoffs=table)
        envs.reset(seed=0)
        for choice, reward in zip(choices, rewards, strict=True):
            win = envs.step(np.nan_to_num(choice - 1).astype(int))[-1]["win"]
            replayed += (win == reward).sum()
    assert replayed == data["choice"].count() == 139_816


def test_a_table_may_lose_and_starts_again(play):
    played = play(RESTLESS, [1, 0, 1], payoffs=[[5, -20], [7, 1]], trials=3)
    assert (played["win"], played["loss"]) == ([0, 7, 0], [20, 0, 20])
    assert (played["reward"], played["best_action"]) == ([-0.2, 0.07, -0.2], [0, 0, 0])


def test_the_chances_reverse_every_forty_trials():
    played = pulls(REVERSAL, 0)
    best = played["best_action"]
    assert best[0].mean() == pytest.approx(0.5, abs=0.04)
    assert np.array_equal(best, (best[0] + np.arange(160)[:, None] // 40) % 2)
    assert played["win"][best == 0].mean() == pytest.approx(0.8, abs=0.005)
    assert played["win"][best == 1].mean() == pytest.approx(0.2, abs=0.005)
    assert not played["loss"].any()


def test_three_chances_move_on_by_one_arm_and_misses_cost_the_penalty():
    keywords = {"probabilities": [0, 1, 0], "reverse_every": 2, "trials": 8, "penalty": 0.3}
    played = pulls(REVERSAL, 1, 300, **keywords)
    best = played["best_action"]
    assert set(best[0]) == {0, 1, 2}
    assert np.array_equal(best, (best[0] + np.arange(8)[:, None] // 2) % 3)
    assert np.array_equal(played["reward"], np.where(best == 1, 1, -0.3))


def test_without_reversals_the_best_arm_stays():
    best = pulls(REVERSAL, 0, 20, reverse_every=None)["best_action"]
    assert (best == best[0]).all()


@pytest.mark.parametrize(
    ("id", "keywords", "message"),
    [
        (RESTLESS, {"payoffs": [[1, 2], [3]]}, "all of one length"),
        (RESTLESS, {"payoffs": [1, 2]}, "a row of numbers for each"),
        (RESTLESS, {"payoffs": [[1, 2], [3, float("nan")]]}, "Row 2 of payoffs"),
        (RESTLESS, {"payoffs": [[1], [2]]}, "number of arms .* from 2 to 26"),
        (REVERSAL, {"probabilities": [0.5]}, "number of arms"),
        (REVERSAL, {"probabilities": [80, 20]}, "from 0 to 1, not 80"),
        (REVERSAL, {"reverse_every": 0}, "reverse_every"),
    ],
)
def test_bad_keywords(id, keywords, message):
    with pytest.raises(InputError, match=message):
        gym.make(id, **keywords)
