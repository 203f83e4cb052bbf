"""The manual's task, named as module:ID and as FILE.py:Class."""

import os
import subprocess
import sys
from pathlib import Path

import cloudpickle
import gymnasium as gym
import pytest

from ils_gym import InputError, make_env, make_task, make_vec, task_id

NAMES = ["bandit:ILS/Bandit-v0", "bandit.py:Bandit"]


@pytest.fixture(autouse=True)
def source(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "environments.md").read_text(encoding="utf-8")
    path = tmp_path / "bandit.py"
    path.write_text(page.split("<!-- file: bandit.py -->\n```python\n")[1].split("```")[0])
    monkeypatch.chdir(tmp_path)
    yield path
    gym.registry.pop("ILS/Bandit-v0", None)
    sys.modules.pop("bandit", None)


@pytest.mark.parametrize("name", NAMES)
def test_it_gives_a_task_and_both_envs(name):
    assert task_id(name) == name
    assert make_task(name, chance=0.9).chance == 0.9
    env, envs = make_env(name, chance=1), make_vec(name, 2, chance={"per_copy": [0, 1]})
    env.reset()
    envs.reset()
    assert env.step(1)[-1]["win"] == 3
    assert envs.step([1, 1])[-1]["win"].tolist() == [0, 3]


def test_it_declares_enough_by_default():
    task = make_task("./bandit.py")
    assert (task.length_keyword, task.can_lose) == (None, False)
    assert task.lasting(20) is task
    with pytest.raises(InputError, match="always has 50 trials, not 51"):
        task.lasting(51)
    assert [m.name for m in task.measures] == ["share_safe", "stay_after_win", "stay_after_loss"]
    assert "between safe and risky, 50 times" in task.instructions()[0]


def test_a_process_that_lacks_the_file_can_play_it(source):
    sent = cloudpickle.dumps([x for name in NAMES for x in (task_id(name), make_task(name))])
    source.unlink()
    program = """
import pickle, sys, ils_gym
print([ils_gym.make_vec(task, 2).task.horizon for task in pickle.load(sys.stdin.buffer)])
"""
    printed = subprocess.check_output([sys.executable, "-c", program], input=sent, env=os.environ)
    assert printed.strip() == b"[50, 50, 50, 50]"


def test_an_edit_is_seen(source):
    assert make_task("bandit.py:Bandit").horizon == 50
    source.write_text(source.read_text().replace("horizon = 50", "horizon = 60"))
    assert make_task("bandit.py:Bandit").horizon == 60


@pytest.mark.parametrize(
    ("name", "edit", "message"),
    [
        ("absent.py:Bandit", ("", ""), "no task file .*absent.py"),
        ("absent:ILS/Bandit-v0", ("", ""), "No module named 'absent'"),
        ("bandit:ILS/Other-v0", ("", ""), "Unknown task .* ILS/Bandit-v0"),
        ("bandit.py:Other", ("", ""), "Choose from: Bandit"),
        ("bandit.py:Bandit", ("def step(", "def stop("), "Bandit must define step"),
        ("bandit.py:Bandit", ("= 50", "= fifty"), r"NameError.*bandit.py, line \d+"),
        ("bandit.py:Bandit", ("@dataclass(kw_only=True)", ""), "needs @dataclass"),
        ("bandit.py:Bandit", ("(0, 0.0, 0.0, 0.0)", "(0, 0.0)"), "4 features, but .* 2 values"),
    ],
)
def test_mistakes_are_named(source, name, edit, message):
    source.write_text(source.read_text().replace(*edit))
    with pytest.raises(InputError, match=message):
        make_env(name, chance=0.5)
