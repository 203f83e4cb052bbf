from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ils_experiments import replicate_matching, simulate
from ils_experiments.studies.claims import CONTRADICTED, HOLDS, INCONCLUSIVE, UNTESTABLE
from ils_experiments.studies.matching import cases, correlation, verdicts

signs = st.lists(st.sampled_from([-1.0, 1.0]), min_size=1, max_size=20).map(np.array)
QUICK = ("--runs", 100, "--agent", "random", "--jobs", 1, "--out", "out")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("matching")
    replicate_matching(out=out)
    return out


def test_success_rates_match_an_independent_implementation(folder):
    as_written = [1, 0, 0, 0, 0, 0.06, 0, 0, 0, 1, 1]
    negated = [0.40, 0, 0, 0.01, 0.40, 0.02, 0, 0, 0, 0.71, 0.15]
    table = pd.read_csv(folder / "cases.csv")
    assert list(table["success_rate"]) == pytest.approx(as_written + negated, abs=0.025)
    assert list(table["decay"][[0, 9, 10, 11, 20, 21]]) == [1, 2, 0.5, -1, -2, -0.5]
    # Wilson's upper limit for no successes is z² / (n + z²).
    assert table["ci_high"][2] == pytest.approx(3.841459 / 4003.841459)
    last = pd.read_csv(folder / "fractions.csv").query("trial == 240")
    assert list(last["share_converged"]) == list(table["success_rate"])


def test_verdicts(folder):
    expected = [CONTRADICTED, HOLDS, CONTRADICTED, CONTRADICTED, UNTESTABLE, HOLDS]
    assert list(pd.read_csv(folder / "claims.csv")["verdict"]) == [*expected, *[UNTESTABLE] * 2]


@pytest.mark.parametrize(
    ("margin", "flat", "rising"), [(0.001, CONTRADICTED, HOLDS), (0.3, INCONCLUSIVE, INCONCLUSIVE)]
)
def test_wide_intervals_settle_nothing(margin, flat, rising):
    table = pd.DataFrame(cases.CASES)
    rate = 0.3 + 0.4 * table["cumulative_weight"]
    table = table.assign(success_rate=rate, ci_low=rate - margin, ci_high=rate + margin)
    assert list(verdicts.judge(table, None)["verdict"][:4]) == [flat, flat, rising, rising]


def test_agents_are_set_beside_the_optimum_and_the_published_share(folder):
    table = pd.read_csv(folder / "schedules.csv")
    assert {"leaky-risk", "eligibility-trace", "ibl"} <= set(table["agent"])
    assert "reactive" not in set(table["agent"])
    chance = table[table["agent"] == "random"]
    assert list(chance["optimum"]) == [0.8, 1, 1]
    assert list(chance["published_low"]) == [0.30, 0.33, 0.61]
    assert list(chance["settled_share"]) == pytest.approx([0.5] * 3, abs=0.02)


def test_cross_correlation_by_hand():
    found = correlation.cross_correlation(np.array([1.0, 1, -1]), np.array([1.0, -1, -1]))
    assert found == pytest.approx(np.array([-1, -2, 1, 2, -1]) / 3)


@given(signs, signs)
def test_cross_correlation_agrees_with_numpy(person, run):
    expected = np.correlate(person, run, "full") / np.sqrt(len(person) * len(run))
    assert correlation.cross_correlation(person, run) == pytest.approx(expected, abs=1e-9)


def test_coins_are_no_higher_than_their_baseline():
    coins = np.random.default_rng(0).choice([-1.0, 1.0], (300, 60))
    steady_runs = np.ones((1, 30, 60))
    peaks = correlation._correlograms(coins, steady_runs, 0)[0]
    real, shuffled = peaks.mean(axis=0).ravel()
    assert real == pytest.approx(shuffled, rel=0.05)


@pytest.mark.parametrize("seed", [0, 1])
def test_a_mere_liking_for_one_button_supports_no_claim(seed):
    coins = pd.MultiIndex.from_product([range(20), range(1, 241)], names=["participant", "trial"])
    buttons = np.random.default_rng(seed).choice(["A", "B"], len(coins), p=[0.7, 0.3])
    result = replicate_matching(coins.to_frame(index=False).assign(button=buttons), runs=20)
    peaks = result.tables["correlations"].query("variant == 'as written'").groupby("case")["peak"]
    assert peaks.mean()["I"] > 2 * peaks.mean()["III"]  # which is why raw peaks would mislead
    assert HOLDS not in set(result.tables["claims"]["verdict"][6:])


def test_claims_about_people_go_by_the_excess_over_the_shuffled():
    table = pd.DataFrame(cases.CASES).assign(success_rate=0.5, ci_low=0.4, ci_high=0.6)
    excess = 0.2 * table["cumulative_weight"]
    peaks = table.assign(
        excess=excess, ci_low=excess - 0.01, ci_high=excess + 0.01, peak=1 - excess
    )
    assert list(verdicts.judge(table, peaks)["verdict"][8:]) == [HOLDS, HOLDS]


def test_the_length_and_the_schedule_come_from_peoples_data(check_report):
    def played(schedule, trials, ids):
        settings = {"schedule": schedule, "trials": trials}
        table = simulate("ILS/Matching-v0", "random", len(ids), task_settings=settings)
        return table[["trial", "action", "win"]].assign(participant=np.repeat(ids, trials))

    people = pd.concat([played("extremes", 30, ["a"]), played("rising-optimum", 60, ["b", "c"])])
    result = replicate_matching(people, runs=20, agents=["random"])
    assert "for 60 trials of the schedule rising-optimum" in result.summary
    settings = {"schedule": "rising-optimum", "trials": 60}
    assert result.equals(replicate_matching(runs=20, task_settings=settings))
    alone = replicate_matching(people[:30], runs=20).tables["correlations"]
    assert list(result.tables["correlations"]["peak"][:22]) == pytest.approx(list(alone["peak"]))
    check_report(result)


def test_people_correlate_with_the_case_that_they_resemble(ils):
    choices = {"<b>steady": "B" * 240, "switcher": "AB" * 120}
    rows = [(id, t, c) for id, text in choices.items() for t, c in enumerate(text, 1)]
    people = pd.DataFrame(rows, columns=["subject", "trial", "button"])
    people.assign(case="control").to_csv("people.csv", index=False)
    ils("replicate", "matching", "people.csv", *QUICK)

    table = pd.read_csv("out/correlations.csv").query("variant == 'as written'")
    assert set(table["participant_case"]) == {"control"}
    steady, switcher = (rows.set_index("case") for _, rows in table.groupby("participant"))
    assert steady.loc["I", "peak"] > 0.9 > 0.2 > steady.loc["V", "peak"]
    assert list(steady["shuffled"]) == pytest.approx(list(steady["peak"]))  # no order to destroy
    # Case V mostly does the opposite of what last paid, so it alternates.
    assert switcher["peak"].idxmax() == "V"
    assert switcher.loc["V", "peak"] > switcher.loc["V", "shuffled"]
    assert pd.read_csv("out/claims.csv")["claim"].str.contains("in your data").sum() == 4

    ils("replicate", "matching", *QUICK, "--overwrite")
    assert not Path("out/correlations.csv").exists()


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("long.csv", "long.csv, line 3: the limit is 5,000"),
        ("--runs 0", "runs must be"),
        ("--agent reactive", "does not suit"),
        ("--agent nobody", "Unknown agent"),
        ("--task-set schedule=x", "Unknown schedule"),
    ],
)
def test_bad_input(ils, arguments, expected):
    Path("long.csv").write_text("participant,trial,button\na,1,A\na,6000,B\n")
    assert expected in ils("replicate", "matching", *arguments.split(), fails=True)
    assert not Path("results").exists()
