"""Groups, covariates, sessions and the network, as `fit` reports them."""

from math import log

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from ils_agents import Model, Parameter
from ils_experiments import fit
from ils_experiments.data.reading import read_dataset
from ils_experiments.inference import network
from ils_experiments.inference.design import pose
from ils_experiments.inference.estimates import Estimates
from ils_experiments.inference.new_people import log_p_as_new
from ils_experiments.jobs.parallel import Workers
from ils_experiments.workflows.fit.study import Study
from ils_gym import InputError

TRIALS = 12


class Bias(Model):
    """A coin that comes up L with the chance `lean`."""

    lean = Parameter(0, 1, 0.5)

    def initial_state(self):
        return {}

    def logits(self, state, t):
        return self.per_action(0) + np.log(np.where(self.actions == 0, self.lean, 1 - self.lean))

    def update(self, state, trial):
        return state


def coins(people, logits, trials=TRIALS):
    """A trial table, from a table of people and the logit of each one's chance of L."""
    rng, rows = np.random.default_rng(0), people.loc[people.index.repeat(trials)]
    left = rng.logistic(size=len(rows)) < np.repeat(np.asarray(logits), trials)
    return rows.assign(choice=np.where(left, "L", "R"), reward=np.arange(len(rows)) % 2)


@pytest.fixture(scope="module")
def trials():
    """Patients are 1.5 lower, and gain 1.5 at "post". Each SD of age adds 0.7. Site adds 0."""
    rng, groups = np.random.default_rng(1), np.repeat(["control", "patient"], 20)
    people = pd.DataFrame({"participant": [f"p{i}" for i in range(40)], "group": groups})
    people = people.assign(age=rng.integers(20, 70, 40), site=["x", "y"] * 20)
    people["own"] = rng.normal(0, 0.5, 40) + 0.7 * stats.zscore(people["age"])
    rows = people.merge(pd.DataFrame({"session": ["pre", "post"]}), how="cross")
    logits = rows.pop("own") - 1.5 * (rows["group"] == "patient") * (rows["session"] == "pre")
    return coins(rows, logits, 30)


@pytest.fixture(scope="module")
def fits(trials):
    return fit(trials, models=[Bias, "random"], covariates=["age", "site"], holdout=False)


def test_effects_come_back_and_are_put_in_words(fits):
    effects = fits.tables["effects"].set_index(["term", "group"])
    truth = {("age", "all"): 0.7, ("site", "all"): 0, ("post", "control"): 0}
    truth |= {("post", "patient"): 1.5, ("post", "control minus patient"): -1.5}
    assert list(effects.index) == list(truth) and effects["converged"].all()
    assert effects["mean"].tolist() == pytest.approx(list(truth.values()), abs=0.45)
    assert fits.tables["groups"]["people"].tolist() == [20, 20]
    assert fits.tables["reliability"]["reliability"].between(0.3, 1).all()
    assert "lean is higher in control than in patient" in fits.summary
    assert "lean is higher for each SD of age" in fits.summary
    assert "The groups differ in how lean changes for session post" in fits.summary
    assert "40 people, over 2 sessions" in fits.summary


def test_one_step_ahead_the_band_tells_the_true_model_from_chance(fits):
    cells = fits.tables["behaviour"].query(
        "measure == 'share_L' and group == 'patient, session pre'"
    )
    inside = cells["observed"].between(cells["predicted_low"], cells["predicted_high"])
    assert inside[cells["model"] == "bias"].mean() > 0.8
    assert not inside[cells["model"] == "random"].any()


def test_new_people_are_scored_once_each(fits):
    bias, chance = fits.tables["comparison"].to_dict("records")
    assert (bias["people"], chance["new_people_nll"]) == (40, pytest.approx(log(2)))
    assert chance["ibic"] == pytest.approx(2 * 2400 * log(2))
    scores = fits.query("model == 'bias'").groupby("participant")["new_people_nll"].mean()
    assert chance["new_people_difference"] == pytest.approx(log(2) - scores.mean())
    assert chance["new_people_difference_se"] == pytest.approx(scores.sem())
    assert "The data clearly favour bias" in fits.summary


def test_the_tables_agree_with_the_saved_draws(fits, check_report):
    folder = check_report(fits)
    with xr.open_datatree(folder / "draws-bias.nc") as saved:
        means = saved.posterior["mean"].load()
    assert means.equals(fits.draws["bias"].posterior["mean"])
    difference = means.sel(group="control") - means.sel(group="patient")
    row = fits.tables["differences"].iloc[0]
    assert row["difference"] == pytest.approx(float(difference.mean()))
    assert row["ci_low"] == pytest.approx(float(difference.quantile(0.025)))
    assert {"traces-bias", "differences-bias"} <= set(fits.figures)

    fit(coins(pd.DataFrame({"participant": ["a"]}), [0]), models=Bias, out=folder, overwrite=True)
    assert not {"draws-bias.nc", "effects.csv"} & {file.name for file in folder.iterdir()}


def test_what_has_not_converged_gives_no_finding(ils, trials):
    trials.to_csv("trials.csv", index=False)
    short = ["--covariate", "age", "--sweeps", 20, "--jobs", 1, "--out", "out"]
    printed = ils("fit", "trials.csv", "--model", "q-learning", "random", *short)
    assert "q-learning has not converged for learning_rate" in printed
    assert not any(words in printed for words in ("higher", "clear of zero", "clearly favour"))
    for name in ("groups", "differences", "effects", "reliability"):
        assert not pd.read_csv(f"out/{name}.csv")["converged"].any()
    assert pd.read_csv("out/comparison.csv")["holdout_gain"].notna().all()


def test_maximum_likelihood_counts_a_person_once(trials):
    fits = fit(trials, models=Bias, group=["group", "site"])
    shares = (trials["choice"] == "L").groupby(
        [trials[k] for k in ("group", "site", "participant")]
    )
    expected = stats.ttest_ind(*(shares.mean()["control"][site] for site in "xy"), equal_var=False)
    row = fits.tables["contrasts"].iloc[0]
    assert (row["group"], row["minus"]) == ("control / x", "control / y")
    interval = row[["ci_low", "ci_high"]].tolist()
    assert interval == pytest.approx(expected.confidence_interval(), abs=1e-3)


def test_an_id_in_two_conditions_is_never_silently_two_people(trials):
    unclear = trials.rename(columns={"session": "condition"}).drop(columns="group")
    unclear["trial"] = np.arange(len(unclear)) % 30 + 1
    fits = fit(unclear, models=Bias)
    assert "--column session=condition" in fits.summary and "contrasts" not in fits.tables
    with pytest.raises(InputError, match="--column session=condition"):
        fit(unclear, models=Bias, method="hierarchical")


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (lambda t: t["age"].mask(t["participant"] == "p7"), "x has no value for participant 'p7'"),
        (lambda t: t["age"].astype(str).mask(t["participant"] == "p7", "old"), "'old' for.*'p7'"),
        (lambda t: t["site"].mask(t["participant"] == "p7", "z"), "Only participant 'p7' has 'z'"),
        (lambda t: 3, "x is the same for everyone"),
        (lambda t: t["group"], "x follows from the groups"),
    ],
)
def test_a_bad_covariate_is_refused_by_name(trials, column, message):
    with pytest.raises(InputError, match=message):
        fit(trials.assign(x=column), models=Bias, covariates="x")


def test_bad_groups_are_refused_by_name(trials):
    with pytest.raises(InputError, match="4 in 'patient'"):
        fit(trials.head(24 * 60), models=Bias, method="hierarchical")
    with pytest.raises(InputError, match="'p0' changes session"):
        fit(trials, models=Bias, group="session")


@given(st.lists(st.floats(-1, 1), min_size=2, max_size=4))
def test_a_new_person_is_predicted_by_the_mixture_of_the_others(logits):
    count, leans = len(logits), special.expit(logits)
    trials = coins(pd.DataFrame({"participant": range(count)}), logits)
    study = Study.of(read_dataset(trials.assign(game=np.arange(len(trials)) % 3)), None, ())
    (problem,) = pose(Bias, study.context)
    known = Estimates(problem, study.sample, leans[:, None], np.ones(count), np.ones(count, bool))
    log_p = log_p_as_new(known, np.arange(count), 0, Workers()).reshape(count, TRIALS)
    for person, lefts in enumerate((trials["choice"] == "L").to_numpy().reshape(count, TRIALS)):
        others = np.delete(leans, person)[:, None]
        expected = np.where(lefts, others, 1 - others).cumprod(axis=1).mean(axis=0)
        assert log_p[person].cumsum() == pytest.approx(np.log(expected))


def test_a_network_stands_beside_the_models(check_report, monkeypatch):
    monkeypatch.setattr(network, "USUAL", network.Recipe(members=1, effort=0.05))
    trials = coins(pd.DataFrame({"participant": range(5)}), [2] * 5)
    fits = fit(trials, models=["network", Bias, "random"], method="ml", holdout=False)
    table = fits.tables["comparison"].set_index("model")
    assert table.loc["network", ["aic", "bic"]].isna().all()
    gain = log(2) - table["new_people_nll"]
    assert gain["random"] == pytest.approx(0) and gain["network"] > 0
    assert table["gap_closed"]["bias"] == pytest.approx(gain["bias"] / gain["network"])
    parts = fits.tables["shortfall"].groupby("model")["part_of_gap"].sum()
    assert parts["random"] == pytest.approx(gain["network"])
    assert "too few people" in fits.summary
    assert fit(trials, models=check_report(fits))["nll"].sum() < 5 * TRIALS * log(2)
