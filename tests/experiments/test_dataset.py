"""Sessions, games, cues and arms, with or without a task. Expected values are worked by hand."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from ils_experiments import Result, read, simulate
from ils_experiments.data.reading import read_dataset
from ils_experiments.output.destinations import claim_file
from ils_gym import InputError

IOWA, HIGH = "ILS/IowaGambling-v0", "ILS/LandslideHigh-v0"
PLAIN = pd.DataFrame(
    {"id": "a", "trial": [1, 2, 3, 4], "choice": ["left", "Right", "right", "left"]}
).assign(reward=[1, 0, 1, 0])
PAIRS = pd.read_csv(
    io.StringIO(
        """id,trial,pair,forced,light,choice,reward
a,1,AB,yes,red,1,1
a,2,CD,no,green,2,0
a,3,AB,,,,
a,4,CD,no,red,1,1
a,5,AB,no,green,2,-1
"""
    )
)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_reads_back(source, task=None, cues=(), **options):
    data = read_dataset(source, task, cues=cues, **options)
    read(source, task, cues=cues, out="back.csv", overwrite=True, **options)
    back = read_dataset("back.csv", task, cues=cues)
    assert_frame_equal(back.people, data.people)
    assert_frame_equal(back.table.iloc[:, :-2], data.table.iloc[:, :-2])
    assert (back.action_labels, back.cue_names) == (data.action_labels, data.cue_names)
    return data


def test_with_no_task_the_actions_come_from_the_file():
    data = assert_reads_back(PLAIN)
    assert (data.action_labels, data.table.action.tolist()) == (("left", "Right"), [0, 1, 1, 0])
    assert (data.wins.tolist(), data.losses.tolist()) == ([1, 0, 1, 0], [0, 0, 0, 0])
    assert [setup.task() for setup in data.setups()] == [None]
    listed = assert_reads_back(PLAIN, actions=["right", "up", "left"])
    assert listed.table.action.tolist() == [2, 0, 0, 2]
    assert read_dataset(PLAIN.assign(choice=[1, 2, 4, 4])).action_labels == ("1", "2", "3", "4")
    assert read_dataset(PLAIN.assign(choice=[39, 37, 100, 39])).action_labels == ("37", "39", "100")


def test_with_no_task_low_and_high_are_only_labels():
    data = assert_reads_back(pd.concat([PLAIN, PLAIN.assign(id="b")]).assign(condition="high"))
    assert data.people.task.tolist() == ["", ""]


def test_with_no_task_there_are_two_settings():
    data = assert_reads_back(PLAIN, task_settings={"outcome_scale": 10})
    assert data.settings == {"outcome_scale": 10}
    for wrong, message in [({"trials": 4}, "Without --task"), ({"outcome_scale": 0}, "a number")]:
        with pytest.raises(InputError, match=message):
            read(PLAIN, task_settings=wrong)


def test_a_slip_is_not_an_action():
    long = pd.concat([PLAIN] * 30).assign(trial=range(120)).reset_index(drop=True)
    long.loc[50, "choice"] = "lfet"
    with pytest.raises(InputError, match=r"line 52: choice is 'lfet'.*--actions left,lfet,Right"):
        read(long)
    with pytest.raises(InputError, match="line 4: choice is '-1'"):
        read(PLAIN.assign(choice=[1, 2, -1, 2]))


def test_not_responding_can_be_a_choice():
    go = PLAIN.assign(choice=["space", None, "None", "space"])
    with pytest.raises(InputError, match=r"only 'space'.*list it as none"):
        read(go)
    assert assert_reads_back(go, actions=["none", "space"]).table.action.tolist() == [1, 0, 0, 1]


def test_interleaved_games_forced_trials_and_cues():
    data = assert_reads_back(PAIRS, columns={"game": "pair"}, cues="light")
    assert data.table.trial.tolist() == [1, 2, 4, 5]
    assert (data.games.tolist(), data.forced.tolist()) == ([0, 1, 1, 0], [True] + [False] * 3)
    cues = {name: values.tolist() for name, values in data.cues.items()}
    assert cues == {"trial": [1, 1, 2, 3], "light": [1, 0, 1, 0]}
    assert (data.wins.tolist(), data.losses.tolist()) == ([1, 0, 1, 0], [0, 0, 0, 1])


def test_a_type_of_trial_can_say_which_are_forced():
    typed = PLAIN.assign(**{"Trial Type": ["Forced", "free", "free", "forced"]})
    assert read_dataset(typed).forced.tolist() == [True, False, False, True]


@pytest.mark.parametrize(
    ("column", "cells", "message"),
    [
        ("game", [1, 1, None, 2], "line 4: game is empty"),
        ("forced", [0, 1, 2, 0], "line 4: forced is '2'"),
        ("forced", [0, 1, None, 0], "line 4: forced is empty"),
        ("forced", [1, 1, 1, 1], "only forced trials"),
        ("size", [1, 2, "big", 3], "line 4: size is 'big'"),
        ("size", [1, 2, None, 3], "line 4: size is empty"),
        ("session", [1, 1, None, 2], "line 4: session is empty"),
    ],
)
def test_bad_values_name_their_line(column, cells, message):
    with pytest.raises(InputError, match=message):
        read(PLAIN.assign(**{column: cells}), cues=["size"] * (column == "size"))


def test_a_stimulus_is_not_dropped_unasked():
    shown = PLAIN.assign(stimulus=list("xyxy"))
    with pytest.raises(InputError, match=r'game="stimulus".*--cue "stimulus".*as_is="stimulus"'):
        read(shown)
    assert read_dataset(shown, columns={"as_is": "stimulus"}).games is None
    both = read_dataset(shown.assign(run=[1, 1, 1, 2]), columns={"game": "run,stimulus"})
    assert both.games.tolist() == [0, 1, 0, 2]


def test_blocks_whose_trials_start_again():
    blocks = pd.concat([PLAIN.assign(block=2), PLAIN.assign(block=1).drop(index=1)])
    for task, actions in [(None, None), ("ILS/Matching-v0", ["left", "right"])]:
        with pytest.raises(InputError, match=r'--column game="block".*--column block="block"'):
            read(blocks, task, actions=actions)
    games = assert_reads_back(blocks, columns={"game": "block"}).table
    assert games.trial.tolist() == [1, 3, 4, 5, 6, 7, 8]
    assert games.game_trial.tolist() == [1, 3, 4, 1, 2, 3, 4]
    for name in ("block", ""):
        joined = read_dataset(blocks, columns={"block": name})
        assert (joined.games, joined.table.game_trial.tolist()) == (None, games.trial.tolist())


@settings(max_examples=8)
@given(st.lists(st.integers(1, 3), min_size=2, max_size=12), st.randoms())
def test_a_trials_place_in_its_game_does_not_depend_on_the_order_of_rows(games, random):
    rows = [("a", n + 1, game, n % 2, n % 3) for n, game in enumerate(games)]
    random.shuffle(rows)
    data = read_dataset(pd.DataFrame(rows, columns=["id", "trial", "game", "arm", "reward"]))
    assert data.table.game_trial.tolist() == [games[: n + 1].count(g) for n, g in enumerate(games)]


def visits(column, labels):
    return pd.concat(PLAIN.assign(id=id, **{column: label}) for label in labels for id in "ab")


@pytest.mark.parametrize("columns", [{}, {"condition": "session"}])
def test_sessions_stay_one_participants(columns):
    data = assert_reads_back(visits("session", ["post", "pre"]), columns=columns)
    assert data.people.session.tolist() == ["pre", "post"] * 2
    assert (data.has_sessions, data.participants().tolist()) == (True, [0, 0, 1, 1])
    assert data.groups().columns == []


def test_trials_that_run_on_across_sessions_start_again():
    both = pd.concat([PLAIN.assign(visit=1), PLAIN.assign(visit=2, trial=PLAIN.trial + 4)])
    assert read(both).trial.tolist() == [1, 2, 3, 4] * 2


def test_an_id_in_two_conditions_is_not_taken_for_independent_people():
    drugs = visits("cond", ["drug", "placebo"])
    with pytest.raises(InputError, match=r"session=condition.*sample=condition"):
        assert_reads_back(drugs).participants()
    same = read_dataset(drugs, columns={"session": "condition"})
    assert same.participants().tolist() == [0, 0, 1, 1]
    others = assert_reads_back(drugs, columns={"sample": "condition"})
    assert others.participants().tolist() == [0, 1, 2, 3]
    assert others.groups().labels.tolist() == ["drug", "drug", "placebo", "placebo"]


def test_groups_values_and_selection():
    about = [("sim-1", "f", "23,5", "x"), ("b", "m", "", "x"), ("c", "f", "40", "")]
    data = read_dataset([PLAIN.assign(id=id, Sex=s, age=a, arm=arm) for id, s, a, arm in about])
    assert data.groups().labels.tolist() == ["x", "x", "(blank)"]
    assert data.groups("sex,arm").labels.tolist() == ["f / x", "m / x", "f / (blank)"]
    assert data.groups(["none"]).labels.tolist() == ["all"] * 3
    np.testing.assert_array_equal(data.values("age"), [23.5, np.nan, 40])
    assert data.simulated.tolist() == [True, False, False]
    assert data.select([2, 0]).table.person.tolist() == [0] * 4 + [1] * 4
    with pytest.raises(InputError, match="Unknown per-person column 'site'"):
        data.groups("site")


def test_a_label_is_the_same_however_it_is_typed():
    first = PLAIN.assign(group=["Patient", "patient.", "NA", "patient"], visit=["1", "1.0"] * 2)
    data = read_dataset([first.assign(gene="Aa"), PLAIN.assign(id="b", group="patient", gene="aa")])
    assert (data.people.group.tolist(), data.people.gene.tolist()) == (
        ["patient"] * 2,
        ["Aa", "aa"],
    )


def test_a_persons_score_is_not_a_total():
    people = [PLAIN.assign(id=n, score=n, total_correct=[0, 1, 2, 2]) for n in range(2)]
    assert read_dataset(pd.concat(people)).carried == ["score"]


def test_an_export_with_several_arms_goes_in_whole():
    arms = {"control": {}, "blind": {"feedback_delay": "never"}, "told": {"norm": 0.8}}
    export = pd.concat(
        simulate(HIGH, "random", 1, task_settings=own | {"rounds": 3}).assign(
            participant=arm,
            arm=arm,
            norm=own.get("norm"),
            task=HIGH,
            task_settings=json.dumps(own | {"rounds": 3}),
            early=[True, False, None],
            completion_code=f"SECRET{arm}",
        )
        for arm, own in arms.items()
    )
    data = assert_reads_back(export)
    assert data.groups().labels.tolist() == list(arms)
    assert [setup.task().norm for setup in data.setups()] == [None, None, 0.8]
    assert data.settings == {"rounds": 3}
    np.testing.assert_array_equal(data.table.early, [1, 0, np.nan] * 3)
    np.testing.assert_array_equal(data.cues["norm"], [np.nan] * 6 + [0.8] * 3)
    assert "SECRET" not in read(export).to_csv() + data.people.to_csv()


def test_people_must_share_their_actions():
    tasks = [PLAIN.assign(id=task, choice="A", task=task) for task in (IOWA, "ILS/Matching-v0")]
    with pytest.raises(InputError, match="different actions"):
        read(tasks)


def test_a_file_cannot_make_the_reader_run_code(tmp_path):
    (tmp_path / "own.py").write_text("open('ran', 'w')")
    result = read(PLAIN.assign(task="own.py:Bandit", task_settings='{"arms": 2}'))
    assert "--task own.py:Bandit" in result.summary
    assert not (tmp_path / "ran").exists()


def test_read_returns_a_result_and_claims_its_file():
    from concurrent.futures import ThreadPoolExecutor

    result = read(PLAIN)
    assert isinstance(result, Result)
    assert "Read 1 person and 4 trials (4 each), choosing among left, Right." in result.summary
    with claim_file("out.csv", False), ThreadPoolExecutor() as other_run:
        error = other_run.submit(read, PLAIN, out="out.csv").exception()
    assert "Another run" in str(error)
