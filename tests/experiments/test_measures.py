import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ils_agents import Context, cohort, model_class
from ils_experiments.data.dataset import Dataset
from ils_experiments.evaluation import measures
from ils_gym import make_task

NAN = np.nan


def dataset(task="", labels=("L", "R"), **columns):
    table = pd.DataFrame({"person": 0, "loss": 0.0, "file": "lab.csv", "line": 2} | columns)
    if "game_trial" not in table:
        table["game_trial"] = table.groupby(list(table.filter(["person", "game"]))).cumcount() + 1
    ids = [f"p{number}" for number in range(table["person"].max() + 1)]
    people = pd.DataFrame({"participant": ids, "task": task, "task_settings": "{}"})
    return Dataset(people, table, labels)


def test_measures_by_person_and_block_match_a_count_by_hand():
    data = dataset(action=[0, 0, 1, 1, 1, 0], win=[1, 0, 1, 0, 0, 1])
    tally = measures.of_dataset(data, block=3)
    assert tally.names == ["share_L", "stay_after_win", "stay_after_loss"]
    assert tally.by_person[0] == pytest.approx([1 / 2, 1, 1 / 3])
    assert tally.by_block[0] == pytest.approx(np.array([[2 / 3, 1, 0], [1 / 3, 1, 1 / 2]]))


def test_staying_is_judged_within_each_of_two_interleaved_games():
    data = dataset(game=list("abab"), action=[0, 1, 0, 1], win=[1, 0, 1, 1])
    assert measures.of_dataset(data).by_person[0] == pytest.approx([0.5, 1, 1])


def test_a_forced_trial_is_not_counted_but_the_next_choice_follows_it():
    data = dataset(action=[0, 0, 1], win=[1, 0, 1], forced=[True, False, False])
    assert measures.of_dataset(data).by_person[0] == pytest.approx([0.5, 1, 0])


def test_nothing_is_repeated_across_a_missed_trial():
    data = dataset(action=[0, 1, 1], win=[1, 1, 0], game_trial=[1, 3, 4])
    tally = measures.of_dataset(data, block=2)
    expected = np.array([[1, NAN, NAN], [0, 1, NAN]])
    assert tally.by_block[0] == pytest.approx(expected, nan_ok=True)


def test_probabilities_give_what_a_model_expects_after_the_real_history():
    data = dataset(action=[0, 1, 1], win=[1, 0, 1])
    chances = np.array([[0.5, 0.5], [0.9, 0.1], [0.4, 0.6]])
    expected = measures.of_dataset(data, probabilities=chances).by_person[0]
    assert expected == pytest.approx([0.6, 0.9, 0.6])


@pytest.mark.parametrize("name", ["IowaGambling", "LandslideHigh", "Matching"])
@given(st.lists(st.integers(1, 20), min_size=1, max_size=4), st.integers(1, 7))
def test_play_and_its_trial_table_give_the_same_measures(name, lengths, block):
    task = make_task(f"ILS/{name}-v0").lasting(max(lengths))
    steps = list(cohort.play(task, model_class("random")(Context.of(task), (len(lengths),)), 0))
    table = (
        pd.concat(map(pd.DataFrame, steps)).sort_index(kind="stable").reset_index(names="person")
    )
    table = table[table.groupby("person").cumcount() < np.take(lengths, table["person"])]
    data = dataset(f"ILS/{name}-v0", task.action_labels, **table.to_dict("list"))
    of_table = measures.of_dataset(data, block)
    of_play = measures.of_play(task, steps, block, lengths=np.array(lengths))
    assert of_table.by_block == pytest.approx(of_play.by_block, nan_ok=True)
    everyone = of_play.pooled(np.zeros(len(lengths), int))
    assert everyone.counts[..., 0].sum() == sum(lengths)
    if task.invests:
        assert everyone.by_person[0, 0] == pytest.approx(data.table["investment_ratio"].mean())


def test_customary_block_sizes():
    assert [measures.block_size(n) for n in (30, 100, 3, [10, 10, 3000])] == [5, 20, 1, 100]
