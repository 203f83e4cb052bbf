"""Users' own agents, beside the optimum and beside people."""

import subprocess
import sys
import threading
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

import ils_agents
from ils_experiments import compare, demonstrations, simulate
from ils_experiments.evaluation import people
from ils_gym import InputError, make_task, task_ids

IOWA, HIGH, MATCHING = "ILS/IowaGambling-v0", "ILS/LandslideHigh-v0", "ILS/Matching-v0"
SHORT_IOWA = [(IOWA, {"trials": 20})]


class Alternating:
    """Written for a single env, and holding something that cannot be pickled."""

    def __init__(self):
        self.lock = threading.Lock()

    def reset(self, seed=None, mask=None):
        self.next = 9

    def act(self, observation):
        return self.next

    def update(self, action, reward, terminated, truncated, info):
        self.next = 9 - action


class AlternatingMany(Alternating):
    def act(self, observation):
        return np.zeros(len(observation[:, 0]), int) + self.next


def alternating(observation):
    return 0 if round(observation[0] * 30) % 2 else 9


@pytest.mark.parametrize("copies", [4, 10])  # an observation has 10 values
def test_one_policy_in_three_forms_meets_the_same_luck(copies):
    first, *others = (
        simulate(HIGH, agent, copies, seed=3)
        for agent in (alternating, Alternating(), AlternatingMany)
    )
    assert first["action"].tolist() == [9, 0] * 15 * copies
    for other in others:
        pd.testing.assert_frame_equal(pd.DataFrame(first), pd.DataFrame(other))


def test_own_agents_are_named_and_need_not_reach_workers():
    agents = [Alternating(), lambda seen: 9, lambda seen: np.full(10, 0.1), "pvl"]
    table = compare(HIGH, agents, episodes=300, jobs=2).set_index("agent")
    assert list(table.index) == ["Alternating", "<lambda>", "<lambda>-2", "pvl"]
    assert table["score"].iloc[1:3].tolist() == pytest.approx([1, 0], abs=0.1)
    assert list(compare(HIGH, {"mine": alternating}, episodes=5)["agent"]) == ["mine"]


def test_an_agent_from_make_plays_as_its_name_does():
    env = gym.make(IOWA, trials=20)
    made = {
        "ppo": ils_agents.make("ppo", env, total_timesteps=200),
        "pvl": ils_agents.make("pvl", env, shape=0.2, outcome_scale=10),
    }
    given = {"ppo": {"total_timesteps": 200}, "pvl": {"shape": 0.2, "outcome_scale": 10}}
    named = compare(SHORT_IOWA, list(made), parameters=given, episodes=30)
    objects = compare(SHORT_IOWA, made.values(), episodes=30)
    pd.testing.assert_frame_equal(pd.DataFrame(named), pd.DataFrame(objects))


@pytest.mark.parametrize("algorithm", [PPO, DQN])
def test_an_sb3_model_chooses_as_it_would_behind_its_normaliser(algorithm):
    copies = VecNormalize(make_vec_env(IOWA, 1))
    copies.obs_rms.mean += 0.5
    copies.obs_rms.var *= 0.01
    model = algorithm("MlpPolicy", copies, seed=0)
    seen = np.random.default_rng(0).random((50, 6), np.float32)
    ours, _ = ils_agents.make(model, gym.make(IOWA)).predict(seen, deterministic=True)
    assert (
        ours.tolist() == model.predict(copies.normalize_obs(seen), deterministic=True)[0].tolist()
    )
    assert simulate(IOWA, model, 2).equals(simulate(IOWA, model, 2))
    with pytest.raises(InputError, match="cannot play"):
        compare(HIGH, model)


@pytest.mark.parametrize("answer", [4, 0.5, "C", None, [0.5, 0.5], [1, 1, 1, 1], np.nan])
def test_a_bad_answer_is_named(answer):
    with pytest.raises(InputError, match=r"returned .*Discrete\(4\)"):
        simulate(IOWA, lambda seen: answer, 2)


def test_agents_in_a_file(ils):
    Path("mine.py").write_text(
        "def deck_d(seen):\n    return 3\n\n\ndef broken(seen):\n    1 / 0\n"
    )
    printed = ils("compare", "--task", IOWA, "--agent", "mine.py:deck_d", "--episodes", 5)
    # Deck D: 100 wins of 50, less 10 losses of 250.
    assert "deck_d has mean return 25.00" in printed
    failure = ils("simulate", IOWA, "mine.py:broken", "--out", "trials.csv", fails=True)
    assert "mine.py, line 6" in failure
    assert "deck_d" in ils("simulate", IOWA, "mine.py:deck_e", "--out", "trials.csv", fails=True)


def test_distances_from_the_published_figures():
    tasks = [HIGH, "ILS/LandslideMedium-v0", (HIGH, {"rounds": 10})]
    distances = compare(tasks, lambda seen: 9, episodes=200)["human_distance"]
    # The top bin's ratio is 0.95 and people's is 0.67. Their SD is 0.29 / sqrt(17.16 × 0.0935).
    assert distances[0] == pytest.approx(0.28 / 0.229, abs=0.02)
    assert distances[1:].isna().all()


def test_a_published_range_is_met_anywhere_inside_it():
    otto = people.known_for(make_task(MATCHING, schedule="rising-optimum"))
    assert otto.distance({"share_A": 0.4}) == 0
    assert otto.distance({"share_A": 0.73}) == pytest.approx(1)
    assert people.known_for(make_task(MATCHING, schedule="montague1996")) is None  # a model's


def test_the_shipped_summaries_are_those_of_the_data(shared, monkeypatch):
    monkeypatch.setenv("ILS_DATA", str(shared / "data"))
    shipped = pd.read_csv(people.FILE)
    pd.testing.assert_frame_equal(shipped, people.summarise_open_data().reset_index(drop=True))
    raw = pd.read_csv(shared / "data/igt617.csv").query("trial <= 100")
    net = (raw["deck"].isin(["C", "D"]) * 200 - 100).groupby(raw["participant"]).mean()
    assert shipped.iloc[0][["mean", "sd"]].tolist() == pytest.approx(
        [net.mean(), net.std()], abs=1e-3
    )


def test_mimic_is_nearest_to_people_and_is_called_simulated(check_report):
    result = compare(IOWA, ["random", "pvl", "mimic", "optimal"], episodes=300)
    assert "mimic is nearest to the 617 people" in result.summary
    assert "simulated player" in result.summary
    assert result["optimum_share"].iloc[[0, -1]].tolist() == [0, 1]
    page = (check_report(result) / "report.html").read_text(encoding="utf-8")
    assert "the exact optimum" in page and "every card of every deck" in page


def test_temperature_and_lapse_rate_come_back():
    def policy(seen):
        return np.roll([0.6, 0.25, 0.1, 0.05], round(seen[0] * 100))

    def person(seen):
        sharper = policy(seen) ** 2
        return 0.8 * sharper / sharper.sum() + 0.2 / 4

    trials = simulate(IOWA, person, 100)
    agents = {"policy": policy, "certain": lambda seen: policy(seen).argmax(), "random": "random"}
    result = compare(IOWA, agents, people=trials, episodes=5)
    scored = result.tables["choices"].set_index("agent")
    assert scored.loc["policy", "temperature"] == pytest.approx(0.5, abs=0.05)
    assert scored.loc["policy", "lapse_rate"] == pytest.approx(0.2, abs=0.04)
    agreed = (trials["action"] == trials["trial"].sub(1).mod(4)).mean()
    assert scored.loc["certain", "lapse_rate"] == pytest.approx((1 - agreed) * 4 / 3, abs=1e-3)
    assert scored.loc["random", "nll"] == pytest.approx(np.log(4))
    assert "100 simulated people" in result.summary


def test_a_model_predicts_its_own_players_in_any_unit():
    trials = simulate(IOWA, "pvl", 40)
    scores = [
        compare(IOWA, "pvl", people=table, episodes=5).tables["choices"].iloc[0]
        for table in (trials, trials.assign(win=trials["win"] / 100, loss=trials["loss"] / 100))
    ]
    assert scores[0]["temperature"] == pytest.approx(1, abs=0.15) and scores[0]["lapse_rate"] < 0.05
    assert scores[0]["nll"] == pytest.approx(scores[1]["nll"])


def test_each_task_gets_the_people_who_played_it():
    low = simulate("ILS/LandslideLow-v0", "random", 3)
    both = pd.concat([low.assign(participant="low " + low["participant"]), simulate(HIGH, "ev", 4)])
    for tasks, counts in ((HIGH, [4]), (["ILS/LandslideLow-v0", HIGH, MATCHING], [3, 4])):
        result = compare(tasks, "random", people=both, episodes=5)
        assert result.tables["choices"]["people"].tolist() == counts
    assert "No agent predicts" in result.summary
    with pytest.raises(InputError, match="does not say that they played"):
        compare([IOWA, MATCHING], "random", people=both)


@pytest.mark.parametrize("task", task_ids())
def test_demonstrations_are_what_the_env_showed(task):
    shown = []

    def watching(observation):
        shown.append(observation)
        return len(shown) % 3 % 2

    trials = simulate(task, watching, 1)
    (game,) = demonstrations(trials, task)
    np.testing.assert_allclose(game.observations[:-1], shown, atol=1e-6)
    assert game.actions.tolist() == trials["action"].tolist()
    assert game.rewards.sum() == pytest.approx(trials.tables["people"]["return"][0])
    assert game.terminations.nonzero()[0].tolist() == [len(trials) - 1]


@settings(max_examples=8)
@given(lengths=st.lists(st.integers(20, 160), min_size=1, max_size=3), most=st.integers(1, 9000))
def test_demonstrations_stay_in_the_space_whatever_the_payoffs(lengths, most):
    rng = np.random.default_rng(most)
    table = pd.DataFrame(
        {"participant": np.repeat([f"p{i}" for i in range(len(lengths))], lengths)}
    )
    table["deck"] = rng.choice(list("ABCD"), len(table))
    table["win"], table["loss"] = (
        rng.integers(40, 171, len(table)),
        rng.integers(0, most, len(table)),
    )
    games = demonstrations(table, IOWA, task_settings={"outcome_scale": 100})
    space = make_task(IOWA).observation_space()
    assert [len(game.actions) for game in games] == lengths
    assert all(seen in space for game in games for seen in game.observations)
    assert [game.truncations.any() for game in games] == [length < 100 for length in lengths]
    rewards = np.concatenate([game.rewards for game in games])
    np.testing.assert_allclose(rewards, (table["win"] - table["loss"]) / 100)


def test_without_torch_only_the_baselines_are_missing(tmp_path):
    code = f"""
import sys
sys.modules.update(torch=None, stable_baselines3=None, sb3_contrib=None)
from ils_experiments import compare, simulate, train
from ils_gym import InputError

agents = set(compare({SHORT_IOWA}, episodes=5)["agent"])
assert "ppo" not in agents and {{"mimic", "optimal"}} < agents
for command in (compare, simulate, train):
    try:
        command("{IOWA}", "ppo")
    except InputError as error:
        print(error)
"""
    printed = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=tmp_path)
    assert printed.count("ppo needs PyTorch") == 3


def test_without_torch_a_network_is_refused_before_any_work(ils, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert "needs PyTorch" in ils("fit", __file__, "--model", "network", fails=True)
