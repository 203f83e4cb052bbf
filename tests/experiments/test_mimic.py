import numpy as np
import pytest

from ils_agents import Context, model_class
from ils_agents.cohort import play
from ils_experiments.data.open_data import open_data
from ils_experiments.data.played import as_played
from ils_experiments.data.reading import read_dataset
from ils_experiments.evaluation import measures


@pytest.mark.parametrize("name", ["iowa617", "restless965"])
def test_playing_freely_mimic_is_as_varied_as_people_and_near_them(name, shared, monkeypatch):
    monkeypatch.setenv("ILS_DATA", str(shared / "data"))
    dataset = read_dataset(open_data(name))
    tasks = as_played(dataset).tasks
    people = measures.of_dataset(dataset, tasks=tasks).by_person
    players = []
    for seed, task in enumerate({id(task): task for task in tasks if task}.values()):
        model = model_class("mimic")(Context.of(task), (2 * sum(own is task for own in tasks),))
        players.extend(measures.of_play(task, play(task, model, seed)).by_person)
    gap, spread = (
        np.nanmean(players, axis=0) - np.nanmean(people, axis=0),
        np.nanstd(people, axis=0),
    )
    assert len(players) > 1.9 * len(people)
    assert (np.abs(gap) < 0.2 * spread).all()
    np.testing.assert_allclose(np.nanstd(players, axis=0), spread, rtol=0.25)
