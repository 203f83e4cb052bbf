"""Runs the examples of docs/ecosystem.md that need other people's tools, and checks the results."""

import re
import subprocess
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from moviepy import VideoFileClip
from pytest import approx
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from torchrl.envs import GymWrapper, check_env_specs

import ils_gym

PAGE = Path(__file__).parents[1] / "docs" / "ecosystem.md"
HIGH = "ILS/LandslideHigh-v0"


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))


def run_example(heading):
    """Runs the first example under a heading. Returns its variables, or what it printed."""
    section = PAGE.read_text(encoding="utf-8").split(f"\n## {heading}\n")[1]
    language, code = re.search(r"```(\w+)\n(.*?)```", section, re.S).groups()
    if language == "sh":
        return subprocess.check_output(["bash", "-ec", code], text=True)
    variables = {"__name__": "__main__"}
    exec(compile(code, PAGE.name, "exec"), variables)
    return variables


def test_videos_hold_the_rendered_frames():
    run_example("Video")
    env = gym.make(HIGH, render_mode="rgb_array_list")
    env.reset(seed=0)
    for _ in range(30):
        env.step(9)
    rendered = np.array(env.render())[:, ::2, ::2].astype(np.int16)
    with VideoFileClip("videos/one-episode-0.mp4") as video:
        frames = [frame[::2, ::2] for frame in video.iter_frames()]
    # Compression changes pixels, but each frame is still nearest to its own original.
    nearest = [np.abs(rendered - frame).sum(axis=(1, 2, 3)).argmin() for frame in frames]
    assert nearest == list(range(31))
    with VideoFileClip("tiled/four-episode-0.mp4") as video:
        assert (video.n_frames, tuple(video.size)) == (11, (2 * 880, 2 * 480))


def test_the_zoo_trains_a_policy_that_invests():
    printed = run_example("RL Baselines3 Zoo")
    assert "100 Episodes" in printed
    model = PPO.load(next(Path("logs").glob("ppo/*/ILS-LandslideHigh-v0.zip")))
    envs = make_vec_env(HIGH, 100, seed=1)
    mean_return, _ = evaluate_policy(model, envs, 4000, deterministic=False)
    # Final wealth is 0.132 for random play, and 0.454 for the top bin throughout.
    assert 1 + mean_return > 0.42


def test_a_minari_dataset_replays_in_its_recovered_env():
    example = run_example("Minari")
    dataset, env = example["dataset"], example["env"]
    assert (dataset.total_episodes, dataset.total_steps) == (20, 600)
    for person, episode in enumerate(dataset):
        env.reset(seed=person)
        observations, rewards, _, _, infos = zip(*map(env.step, episode.actions), strict=True)
        assert np.array_equal(episode.observations[1:], observations)
        assert np.array_equal(episode.rewards, rewards)
        assert episode.infos["loss"][1:].tolist() == [info["loss"] for info in infos]


def test_peoples_trials_in_minari_replay_in_the_env():
    dataset = run_example("People's trials in Minari")["dataset"]
    assert (dataset.total_episodes, dataset.total_steps) == (5, 500)
    env = dataset.recover_environment()
    for episode in dataset:
        first, _ = env.reset()
        observations, rewards, *_ = zip(*map(env.step, episode.actions), strict=True)
        assert episode.observations == approx(np.array([first, *observations]))
        assert episode.rewards == approx(rewards)


def test_a_language_model_plays_the_game_that_it_is_told_of():
    example = run_example("Language models")
    prompts, replies = ([turn["content"] for turn in example["chat"][i::2]] for i in (0, 1))
    env = gym.make("ILS/IowaGambling-v0", trials=10)
    assert env.task.instructions()[0] in prompts[0]
    assert len(replies) == 10 and "The game is over" in example["prompt"]
    env.reset(seed=0)
    assert sum(env.step("ABCD".index(reply))[1] for reply in replies) == approx(example["total"])


def test_torchrl_rolls_out_whole_episodes():
    torch.manual_seed(0)
    example = run_example("TorchRL")
    assert example["episode"]["next", "terminated"].ravel().tolist() == [False] * 29 + [True]
    batch = example["batch"]
    assert batch.shape == (64, 60)
    assert batch["next", "terminated"].sum(dim=0).ravel().tolist() == ([0] * 29 + [64]) * 2
    # Random play keeps 0.132 of its wealth.
    assert 1 + batch["next", "reward"].sum().item() / 128 == approx(0.132, abs=0.06)


@pytest.mark.parametrize("id", ils_gym.task_ids())
@pytest.mark.parametrize("autoreset_mode", [None, "Disabled", "SameStep"])
def test_torchrl_accepts_every_task(id, autoreset_mode):
    env = gym.make_vec(id, 3, autoreset_mode=autoreset_mode) if autoreset_mode else gym.make(id)
    wrapped, horizon = GymWrapper(env), env.task.horizon
    check_env_specs(wrapped)
    steps = wrapped.rollout(horizon + 2, break_when_any_done=False)
    played = steps["next", "observation"][..., 0].numpy() * horizon
    assert np.abs(played - [*range(1, horizon + 1), 1, 2]).max() < 0.01
