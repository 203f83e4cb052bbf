import json
import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ils_agents
from ils_agents import Context, model_class
from ils_agents.cohort import play
from ils_agents.likelihood import Choices, log_probabilities
from ils_agents.mind import Mind
from ils_agents.networks import mimic
from ils_gym import InputError, make_task
from ils_gym.iowa import PAYOFFS

STORED = Path(__file__).with_name("network_format_1")  # never write it again
IOWA, RESTLESS = "ILS/IowaGambling-v0", "ILS/RestlessBandit-v0"


def log_p(model, context, action, win, loss, **cues):
    choices = Choices(action, win, loss, np.full(action.shape[1], len(action)), cues=cues)
    return np.array(list(log_probabilities(model(context, action.shape[1:]), choices)))


def played(task, people=300):
    steps = list(play(task, model_class("mimic")(Context.of(task), (people,)), 0))
    return {name: np.array([step[name] for step in steps]) for name in steps[0]}


def test_a_stored_network_predicts_as_it_did():
    game = json.loads((STORED / "game.json").read_text())
    game = {name: np.array(values)[:, None] for name, values in game.items()}
    expected = game.pop("log_p_from_torch")
    np.testing.assert_allclose(log_p(model_class(STORED), Context(3), **game), expected, atol=1e-4)


def test_networks_load_and_play_without_torch():
    program = (
        "import sys, gymnasium, ils_agents; ils_agents.model_class(sys.argv[1]);"
        f"ils_agents.make('mimic', gymnasium.make('{IOWA}')).act();"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program, STORED], check=True)


class RunsCode:
    def __reduce__(self):
        return pytest.fail, ("A saved network ran code.",)


def edit_record(**changes):
    def edit(folder):
        record = json.loads((folder / "network.json").read_text())
        (folder / "network.json").write_text(json.dumps(record | changes))

    return edit


def edit_weights(change):
    def edit(folder):
        weights = dict(np.load(STORED / "network.npz"))
        np.savez(folder / "network.npz", **weights | {"game_in": change(weights["game_in"])})

    return edit


@pytest.mark.parametrize(
    "damage, why",
    [
        (edit_record(format_version=2), "format version is 2"),
        (edit_record(units=7), "not the network that network.json describes"),
        (edit_record(cues=[1]), "must be text"),
        (edit_weights(lambda x: x * np.nan), "not all finite"),
        (edit_weights(lambda x: np.array([RunsCode()])), "Object arrays"),
        (lambda folder: (folder / "network.npz").write_bytes(b"PK"), "damaged"),
        (lambda folder: (folder / "network.npz").unlink(), "network.npz"),
        (lambda folder: (folder / "network.json").write_text("[1"), "Restore its files"),
    ],
)
def test_a_damaged_network_is_refused(tmp_path, damage, why):
    folder = shutil.copytree(STORED, tmp_path / "saved")
    damage(folder)
    with pytest.raises(InputError, match=why):
        model_class(str(folder))


def test_networks_refuse_tasks_that_they_do_not_know():
    with pytest.raises(InputError, match="trained on 3 actions"):
        model_class(STORED, Context(4))
    with pytest.raises(InputError, match="needs the cue 'light'"):
        Mind(model_class(STORED)(Context(3), (1,))).logits()
    with pytest.raises(InputError, match="only for the Iowa Gambling Task and the restless"):
        ils_agents.make("mimic", gym.make("ILS/ReversalLearning-v0"))
    with pytest.raises(InputError, match="4 actions, not 2"):
        model_class("mimic", Context.of(make_task(RESTLESS, payoffs=[[1, 2], [3, 4]])))
    with pytest.raises(InputError, match="must be trained first"):
        model_class("network")


@pytest.mark.parametrize("name, author", [("iowa617", "Steingroever"), ("restless965", "Bahrami")])
def test_mimic_is_small_and_credited(name, author):
    assert sum(file.stat().st_size for file in (mimic.FOLDER / name).iterdir()) < 200_000
    assert author in model_class(mimic.FOLDER / name).source


@settings(max_examples=8)
@given(st.sampled_from([IOWA, RESTLESS]), st.integers(0, 999), st.floats(-4, 4), st.integers(1, 14))
def test_mimic_minds_neither_units_nor_later_trials_nor_other_players(task, seed, log_unit, cut):
    rng, context, model = np.random.default_rng(seed), Context.of(make_task(task)), mimic.Mimic
    action, (win, loss) = rng.integers(4, size=(15, 3)), rng.choice([0, 53.0, 97], (2, 15, 3))
    whole = log_p(model, context, action, win, loss)
    some = np.s_[:cut, :1]
    part = log_p(model, context, action[some], *(x[some] * 10**log_unit for x in (win, loss)))
    np.testing.assert_allclose(part, whole[some], atol=1e-3)


def test_one_player_can_start_again_while_another_goes_on():
    mind = Mind(mimic.Mimic(Context.of(make_task(IOWA)), (2,)))
    first = mind.logits()
    for action in (0, 1, 1):
        mind.learn(np.full(2, action), np.full(2, 100.0), np.full(2, 250.0))
    later = mind.logits()
    mind.forget(np.array([True, False]))
    assert np.array_equal(mind.logits(), np.column_stack([first[:, 0], later[:, 1]]))
    assert not np.allclose(first, later)


def test_mimic_learns_which_decks_are_good_wherever_they_lie():
    decks = PAYOFFS["bechara1994"]
    swapped = dict(zip("CDAB", decks.values(), strict=True))
    usual, other = (played(make_task(IOWA, payoffs=x))["action"][60:] for x in (decks, swapped))
    assert (usual >= 2).mean() > 0.55
    assert (other < 2).mean() > 0.55


def test_mimic_follows_walks_that_no_one_played():
    game = played(make_task(RESTLESS, trials=80), 200)
    assert (game["action"] == game["best_action"]).mean() > 0.5
