import json
from pathlib import Path

import pandas as pd
import pytest

import ils_agents
from ils_agents.baselines.policy import PolicyAgent
from ils_experiments import train

HIGH = "ILS/LandslideHigh-v0"
QUICK = ("--set", "total_timesteps=600", "--episodes", 20, "--jobs", 1, "--out", "run")


def test_a_trained_folder_works_as_an_agent(ils):
    ils("train", HIGH, "ppo", *QUICK, "--seeds", 2, "--seed", 4, "--set", "net_arch=[8]")
    curve = pd.read_csv("run/learning_curve.csv").groupby("seed")["timesteps"]
    assert curve.min().to_dict() == {4: 0, 5: 0} and curve.max().to_dict() == {4: 600, 5: 600}
    assert list(pd.read_csv("run/summary.csv")["trained_episodes"]) == [20, 20]
    record = json.loads(Path("run/seed-5/policy.json").read_text())
    assert (record["format_version"], record["seed"], record["settings"]["net_arch"]) == (1, 5, [8])

    ils("simulate", "ILS/LandslideLow-v0", "run", "-n", 2, "--out", "trials.csv")
    assert len(pd.read_csv("trials.csv")) == 60
    refusal = ils("simulate", "ILS/Matching-v0", "run", "--out", "other.csv", fails=True)
    assert f"trained on {HIGH}" in refusal

    assert "--overwrite" in ils("train", HIGH, "dqn", *QUICK, fails=True)
    ils("train", HIGH, "dqn", *QUICK, "--overwrite")
    assert ils_agents.load("run").record.algorithm == "dqn"
    assert not Path("run/seed-5").exists()


def test_an_interrupt_while_saving_keeps_the_last_checkpoint(tmp_path, monkeypatch):
    saved, save = [], PolicyAgent.save

    def save_twice(policy, folder):
        if len(saved) == 2:
            Path(folder, "weights.pt").write_bytes(b"half")
            raise KeyboardInterrupt
        save(policy, folder)
        saved.append(policy.record.timesteps)

    monkeypatch.setattr(PolicyAgent, "save", save_twice)
    with pytest.raises(KeyboardInterrupt):
        train(HIGH, "a2c", settings={"total_timesteps": 3000}, episodes=5, out=tmp_path)
    assert 0 < ils_agents.load(tmp_path).record.timesteps == saved[1] < 3000
    assert {file.name for file in tmp_path.iterdir()} == {"policy.json", "weights.pt"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("sac", "Choose from: ppo, a2c, dqn, recurrent-ppo"),
        ("ppo --set steps=10", "total_timesteps"),
        ("ppo --set gamma=high", "gamma must be a number from 0 to 1"),
        ("ppo --task-set trials=5", "rounds"),
        ("dqn --task-set continuous=true", "use ppo"),
        ("ppo --jobs 0", "jobs"),
    ],
)
def test_bad_input_is_refused_before_any_work(ils, arguments, message):
    assert message in ils("train", HIGH, *arguments.split(), fails=True)
    assert not Path("results").exists()


def test_a_result_saves_every_seeds_policy(check_report):
    result = train(HIGH, "a2c", settings={"total_timesteps": 600}, episodes=300, seeds=2)
    assert "A return is the change in wealth" in result.summary
    folder = check_report(result)
    assert [ils_agents.load(path).record.seed for path in (folder, folder / "seed-1")] == [0, 1]


OWN_TASK = """
from dataclasses import dataclass
from ils_gym import Task

@dataclass(kw_only=True)
class Steps(Task):
    horizon, action_labels = 5, ("low", "high")
    features = {"action": 1, "win": 1, "loss": 1}

    def start(self):
        return (), (0, 0.0, 0.0)

    def step(self, state, action, luck):
        win = action * 1.0
        return (), (action, win, 0 * win), win, {"win": win, "loss": 0 * win}
"""


def test_a_users_own_task_trains_on_workers(ils):
    Path("mine.py").write_text(OWN_TASK)
    settings = ("--set", "total_timesteps=4000", "--set", "learning_rate=0.02", "--episodes", 50)
    ils("train", "mine.py:Steps", "ppo", *settings, "--seeds", 2, "--jobs", 2, "--out", "run")
    assert pd.read_csv("run/summary.csv")["optimum_share"].min() > 0.9
    printed = ils("compare", "--task", "mine.py:Steps", "--agent", "run", "--agent", "optimal")
    assert "run has mean return" in printed
