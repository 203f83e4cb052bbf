import json
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from ils_experiments import describe, fit, simulate
from ils_experiments.workflows.describe import statistics
from ils_gym import InputError

IOWA = "ILS/IowaGambling-v0"
samples = st.lists(st.integers(0, 50), min_size=3, max_size=12, unique=True)


def choices(**people):
    """Two buttons. A capital letter is a choice that paid."""
    rows = [
        {"participant": name, "trial": trial, "choice": letter.upper(), "reward": int(letter < "a")}
        for name, letters in people.items()
        for trial, letter in enumerate(letters, 1)
    ]
    return pd.DataFrame(rows)


@given(samples, samples)
def test_different_people_get_welchs_test(one, other):
    found = statistics.difference(pd.Series(one), pd.Series(other).rename(lambda i: i + 100))
    expected = stats.ttest_ind(one, other, equal_var=False)
    assert found["p"] == pytest.approx(expected.pvalue)
    assert (found["ci_low"], found["ci_high"]) == pytest.approx(expected.confidence_interval())


@given(samples, samples)
def test_the_same_people_get_the_paired_test(before, changes):
    before = pd.Series(before[: len(changes)])
    after = before + changes[: len(before)]
    found, expected = statistics.difference(after, before), stats.ttest_rel(after, before)
    assert (found["ci_low"], found["ci_high"]) == pytest.approx(expected.confidence_interval())


def test_overlapping_samples_match_the_published_example():
    # Derrick, Toher and White (2017). The last eight of each sample are the same people.
    one = pd.Series([20, 21, 16, 18, 14, 12, 14, 17, 14, 15, 18, 20, 11, 19, 14, 15])
    other = pd.Series(
        [15, 10, 15, 17, 13, 19, 12, 13, 10, 16, 18, 16, 15, 14, 13, 10], range(8, 24)
    )
    found = statistics.difference(one, other)
    assert (found["in_both"], found["difference"]) == (8, 2)
    assert found["p"] == pytest.approx(0.026, abs=0.0005)


def test_holms_adjustment_by_hand():
    adjusted = statistics.holm(pd.Series([0.04, np.nan, 0.01, 0.03]))
    assert list(adjusted) == pytest.approx([0.06, np.nan, 0.03, 0.06], nan_ok=True)


def test_the_command_with_no_task_gives_measures_counted_by_hand(ils):
    table = choices(a="LLlR", b="LlLr", c="rRRl", d="RrRR")
    table["group"] = np.where(table["participant"] < "c", "left", "<b>right")
    table.to_csv("lab.csv", index=False)
    printed = ils("describe", "lab.csv", "--block-size", 2, "--out", "out")
    assert "4 people played 16 trials" in printed

    measures = pd.read_csv("out/measures.csv", index_col="participant")
    assert list(measures["share_L"]) == [0.75, 0.75, 0.25, 0]
    assert list(measures["stay_after_win"]) == [1, 0.5, 0.5, 1]
    assert list(measures["stay_after_loss"]) == [0, 1, 1, 1]
    assert list(pd.read_csv("out/blocks.csv")["share_L"]) == [1, 0.5, 1, 0.5, 0, 0.5, 0, 0]
    right = pd.read_csv("out/groups.csv").iloc[0]
    assert (right["group"], right["people"], right["mean"]) == ("<b>right", 2, 0.125)
    assert right["ci_high"] == pytest.approx(0.125 + 12.7062 * 0.125, abs=1e-4)
    assert pd.read_csv("out/differences.csv")["difference"][0] == -0.625
    assert "<b>right" not in Path("out/report.html").read_text(encoding="utf-8")


def test_sessions_are_not_more_people(check_report):
    once = choices(a="LLlR", b="LlLL", c="rRRl", d="RrRR").assign(session="before")
    once["group"] = np.where(once["participant"] < "c", "one", "other")
    twice = pd.concat([once, once.assign(session="after")])
    single, double = describe(once), describe(twice, columns={"session": "session"})
    assert len(double) == 8
    for name in ("groups", "differences"):
        pd.testing.assert_frame_equal(double.tables[name], single.tables[name])
    changes = double.tables["changes"].query("measure == 'share_L'")
    assert (
        changes[["session", "minus", "in_both", "difference"]].to_numpy().tolist()
        == [["after", "before", 2, 0]] * 2
    )
    check_report(double)


def test_one_id_in_two_conditions_must_be_explained():
    table = choices(a="LLlR", b="LlLL", c="rRRl")
    table = pd.concat([table.assign(condition="drug"), table.assign(condition="placebo")])
    with pytest.raises(InputError, match="--column session=condition"):
        describe(table)


def test_the_net_score_follows_the_decks_that_people_had_in_any_unit():
    table = simulate(IOWA, "orl", 6)[["participant", "trial", "action", "win", "loss"]]
    good = 200 * (table["action"] >= 2).groupby(table["participant"]).mean() - 100
    in_cents = table.assign(win=100 * table["win"], loss=100 * table["loss"])
    for changed in (table, table.assign(action=3 - table["action"]), in_cents):
        assert list(describe(changed, IOWA)["net_score"]) == pytest.approx(list(good))


def test_arms_are_groups_and_each_has_its_own_settings(check_report):
    arms = {"control": {}, "no feedback": {"feedback_delay": "never"}, "norm": {"norm": 0.8}}
    task, tables = "ILS/LandslideHigh-v0", []
    for arm, settings in arms.items():
        table = simulate(task, "reactive", 6, task_settings=settings)
        table = table.assign(arm=arm, task=task, task_settings=json.dumps(settings))
        tables.append(table.assign(participant=table["participant"] + arm))
    export = pd.concat(tables)
    result = describe(export)
    groups = result.tables["groups"].query("measure == 'investment_ratio'")
    assert list(groups["group"]) == list(arms)
    assert list(groups["mean"]) == pytest.approx(
        list(export.groupby("arm")["investment_ratio"].mean())
    )
    assert "Investment ratio is higher in control than in no feedback" in result.summary
    check_report(result)


def test_one_person_has_values_and_no_interval():
    result = describe(choices(a="LLlR"))
    assert "Share of L is 0.75." in result.summary
    assert result.tables["groups"]["ci_low"].isna().all()
    assert list(result.figures) == ["groups", "blocks"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [("--group age", "40 groups"), ("--group sex", "Unknown"), ("--block-size 0", "block_size")],
)
def test_bad_input(ils, options, expected):
    table = choices(**{f"p{number}": "LlRr" for number in range(40)})
    table.assign(age=table.index // 4).to_csv("lab.csv", index=False)
    assert expected in ils("describe", "lab.csv", *options.split(), fails=True)
    assert not Path("results").exists()


def test_the_worked_example_goes_from_open_data_to_group_differences(ils, shared, monkeypatch):
    monkeypatch.setenv("ILS_DATA", str(shared / "data"))
    ils("data", "bandit101", "--out", "bandit.csv")
    result = describe("bandit.csv")

    with ZipFile(shared / "data/dezfouli2019.csv.zip") as archive:
        raw = pd.read_csv(archive.open("choices_diagno.csv"))  # its `trial` is the game
    last = raw.groupby(["ID", "trial"])[["key", "reward"]].shift()
    stayed = (
        (raw["key"] == last["key"])[last["reward"] == 0].groupby([raw["diag"], raw["ID"]]).mean()
    )
    expected = stats.ttest_ind(stayed["Bipolar"], stayed["Healthy"], equal_var=False)
    found = result.tables["differences"].set_index(["measure", "group", "minus"])
    row = found.loc["stay_after_loss", "Bipolar", "Healthy"]
    assert (row["ci_low"], row["ci_high"]) == pytest.approx(expected.confidence_interval())
    page = (Path(__file__).parents[2] / "docs/worked-example.md").read_text(encoding="utf-8")
    assert result.summary.splitlines()[-1] in " ".join(page.replace("> ", "").split())

    # The page's hierarchical fit, on a part of the data and far too briefly to converge.
    trials = pd.read_csv("bandit.csv").query("trial <= 20")
    some = trials["participant"].isin(result.groupby("group").head(5)["participant"])
    fitted = fit(trials[some], models="q-learning+stickiness", method="hierarchical", sweeps=20)
    differences = fitted.tables["differences"].query("parameter == 'stickiness'")
    assert list(differences["minus"]) == ["Depression", "Healthy", "Healthy"]
    assert (differences["ci_low"] < differences["ci_high"]).all()
