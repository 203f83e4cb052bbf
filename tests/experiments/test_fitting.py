import json
from math import exp, log
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ils_agents
from ils_experiments import fit, simulate
from ils_experiments.inference.design import pose
from ils_experiments.inference.estimates import nll_at
from ils_experiments.inference.sample import Sample
from ils_gym import InputError, make_task

IOWA, LANDSLIDE, MATCHING = "ILS/IowaGambling-v0", "ILS/LandslideHigh-v0", "ILS/Matching-v0"


def true_nll(task, model, trials, values, /, **settings):
    (problem,) = pose([model], ils_agents.Context.of(make_task(task, **settings)))
    lengths = trials.groupby("participant", sort=False).size().to_numpy()
    columns = (trials[name].to_numpy() for name in ("action", "win", "loss"))
    sample = Sample.from_rows(*columns, lengths)
    return nll_at(problem, sample, values[list(problem.bounds)].to_numpy())


@pytest.fixture(scope="module")
def people():
    return simulate(IOWA, "pvl-delta", 8, task_settings={"trials": 40})


@pytest.mark.parametrize("model", ["pvl-delta", "q-learning"])
def test_617_people_against_a_third_partys_fits(shared, model):
    trials = pd.read_csv(shared / "data/igt617.csv")
    trials = trials.assign(action=trials["deck"].map("ABCD".index), loss=-trials["loss"])
    reference = pd.read_csv(shared / "data/igt617_reference_fits.csv").query("model == @model")
    reference = reference.set_index("participant").loc[trials["participant"].unique()]
    assert true_nll(IOWA, model, trials, reference) == pytest.approx(reference["nll"], abs=1e-6)

    ours = fit(shared / "data/igt617.csv", IOWA, model).set_index("participant")
    assert len(ours) == 617
    assert (ours["nll"] - reference["nll"] <= 0.01).mean() >= 0.98


@pytest.mark.parametrize(
    ("task", "model"),
    [(LANDSLIDE, name) for name in ("ev", "ev-pu", "pvl", "pvl2", "reactive")]
    + [(MATCHING, name) for name in ("leaky-risk", "eligibility-trace", "ibl", "vpp", "orl")],
)
def test_simulated_people_fit_at_least_as_well_as_their_true_parameters(task, model):
    rng, settings = np.random.default_rng(0), {"trials": 50} if task == MATCHING else {}
    parameters = ils_agents.model_class(model).parameters
    truth = pd.DataFrame({name: rng.uniform(p.low, p.high, 12) for name, p in parameters.items()})
    trials = simulate(task, model, 12, parameters=truth.to_dict("list"), task_settings=settings)
    fits = fit(trials, task, model, task_settings=settings)
    assert (fits["nll"] <= true_nll(task, model, trials, truth, **settings) + 1e-3).all()
    assert true_nll(task, model, trials, fits, **settings) == pytest.approx(fits["nll"], abs=1e-6)


@pytest.mark.parametrize(("task", "model"), [(IOWA, "pvl"), (IOWA, "ibl"), (LANDSLIDE, "ev")])
def test_a_fit_does_not_depend_on_who_else_is_there_or_on_their_order(task, model):
    trials = simulate(task, model, 5)
    trials = trials[trials["trial"] <= trials["participant"].str[-1].astype(int) * 3 + 15]
    together = fit(trials, task, model).set_index("participant")
    for some in (trials.sample(frac=1, random_state=0), trials.query("participant == 'sim-2'")):
        again = fit(some, task, model).set_index("participant")
        pd.testing.assert_frame_equal(again, together.loc[again.index], check_exact=True)


def test_criteria_held_out_trials_and_regressors_by_hand(tmp_path):
    """The missed third trial teaches nothing. E_A is 0, .5, .75, .75 and −.125 at the choices."""
    trials = pd.DataFrame(
        {
            "participant": "p",
            "trial": range(1, 7),
            "deck": ["A", "A", None, "B", "A", "C"],
            "win": [100, 100, None, 0, 100, 50],
            "loss": [0, 0, None, 0, 200, 0],
        }
    )
    fixed = {"learning_rate": 0.5, "inverse_temperature": 2}
    models = ["q-learning", "random"]
    fits = fit(trials, IOWA, models, fixed=fixed, regressors=True, out=tmp_path)
    chances = [1 / 4, exp(1) / (exp(1) + 3), 1 / (exp(1.5) + 3), exp(1.5) / (exp(1.5) + 3)]
    chances.append(1 / (exp(-0.25) + 3))
    assert fits["nll"].tolist() == pytest.approx([-np.log(chances).sum(), 5 * log(4)])
    first = fits.iloc[0]
    assert first[["n_trials", "n_missed", "holdout_trials", "learning_rate"]].tolist() == [
        5,
        1,
        1,
        0.5,
    ]
    assert (first["holdout_ll"], first["holdout_chance"]) == pytest.approx(
        (log(chances[4]), -log(4))
    )

    regressors = pd.read_csv(tmp_path / "regressors.csv").query("model == 'q-learning'")
    assert regressors["trial"].tolist() == [1, 2, 4, 5, 6]
    assert regressors["p_chosen"].tolist() == pytest.approx(chances)
    assert regressors["expectancy_A"].tolist() == [0, 0.5, 0.75, 0.75, -0.125]
    assert regressors["prediction_error"].tolist() == [1, 0.5, 0, -1.75, 0.5]

    free = fit(trials, IOWA, "q-learning").iloc[0]
    assert free["aic"] == pytest.approx(2 * free["nll"] + 4)
    assert free["bic"] == pytest.approx(2 * free["nll"] + 2 * log(5))


def test_held_out_trials_do_not_reach_the_fit(people):
    fits = fit(people, IOWA, "q-learning", holdout=True)
    early = fit(people.query("trial <= 32"), IOWA, "q-learning")
    expected = early["nll"] - true_nll(IOWA, "q-learning", people, early)
    assert fits["holdout_ll"].to_numpy() == pytest.approx(expected)


def test_the_predictive_check_plays_freely(tmp_path):
    """The person only ever took A. With no sensitivity, the model takes each deck a quarter."""
    trials = pd.DataFrame({"participant": "p", "deck": ["A"] * 100, "win": 100, "loss": 0})
    fit(trials, IOWA, "pvl", fixed={"consistency": 0}, out=tmp_path)
    shares = pd.read_csv(tmp_path / "predictive.csv")
    assert shares["observed"].tolist() == [1, 0, 0, 0] * 5
    assert shares["predicted"].to_numpy() == pytest.approx(0.25, abs=0.08)


def test_bounds_and_the_flag_for_reaching_one(ils, people):
    people.to_csv("people.csv", index=False)
    bounds = ["--bound", "inverse_temperature=150:200", "--fix", "learning_rate=.5"]
    ils("fit", "--model", "q-learning", "people.csv", "--task", IOWA, *bounds, "--out", "out")
    fits = pd.read_csv("out/fits.csv")
    assert (fits["inverse_temperature"] == 150).all() and fits["at_bound"].all()
    assert set(fits["note"]) == {"at a bound: inverse_temperature"}
    assert json.loads(Path("out/run.json").read_text())["settings"]["seed"] == 0


def test_net_outcomes_fit_only_the_models_that_use_only_the_net(people):
    net = people.assign(net=people["win"] - people["loss"]).drop(columns=["win", "loss"])
    assert fit(net, IOWA, "pvl")["nll"].tolist() == fit(people, IOWA, "pvl")["nll"].tolist()
    with pytest.raises(InputError, match="only net outcomes, and ev, pvl2 must"):
        fit(net, IOWA, ["ev", "pvl", "pvl2", "orl"])


@pytest.mark.parametrize("method", ["ml", "hierarchical"])
@pytest.mark.parametrize(("column", "cause"), [("loss", "negative reward"), ("win", "max_total")])
def test_one_persons_failure_is_flagged_and_loses_nobody_else(tmp_path, method, column, cause):
    trials = simulate(MATCHING, "random", 6, task_settings={"trials": 20})
    trials.loc[25, column] = 1000
    fits = fit(trials, MATCHING, "leaky-risk", method=method, regressors=True, out=tmp_path)
    assert fits["failed"].tolist() == [False, True, False, False, False, False]
    assert cause in fits["note"][1]
    others = fit(trials.query("participant != 'sim-2'"), MATCHING, "leaky-risk", method=method)
    assert fits["nll"].dropna().tolist() == others["nll"].tolist()


def test_a_hierarchical_fit_finds_the_difference_between_groups(ils):
    rates = {"learning_rate": np.repeat([0.15, 0.5], 25), "inverse_temperature": 2}
    trials = simulate(IOWA, "q-learning", 50, parameters=rates)
    trials.assign(group=np.repeat(["<b>slow", "=fast"], 2500)).to_csv("two.csv", index=False)
    models = ["--model", "q-learning", "random", "--no-holdout", "--jobs", 1]
    ils("fit", "two.csv", "--task", IOWA, *models, "--method", "hierarchical", "--out", "out")

    differences = pd.read_csv("out/differences.csv", index_col="parameter")
    assert differences["minus"].tolist() == ["'=fast"] * 2
    rate, temperature = (differences.loc[name, ["ci_low", "ci_high"]] for name in rates)
    assert rate["ci_low"] < -0.35 < rate["ci_high"] < 0
    assert temperature["ci_low"] < 0 < temperature["ci_high"]
    comparison = pd.read_csv("out/comparison.csv", index_col="model")
    assert comparison.loc["random", "ibic"] == pytest.approx(2 * 5000 * log(4))
    evidence = pd.read_csv("out/fits.csv").query("model == 'q-learning'")["log_evidence"].sum()
    assert comparison.loc["q-learning", "ibic"] == pytest.approx(-2 * evidence + 8 * log(5000))
    assert comparison.loc["q-learning", "protected_exceedance"] > 0.99
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;slow" in page and "<b>" not in page


def test_conditions_name_their_tasks_and_group_the_report(tmp_path):
    both = [simulate(task, "reactive", 3) for task in ("ILS/LandslideLow-v0", LANDSLIDE)]
    fits = fit(both, models="reactive", out=tmp_path)
    assert sorted(fits["condition"]) == ["high"] * 3 + ["low"] * 3
    assert "reactive, by condition" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_models_that_tie_share_their_people(tmp_path):
    """With no losses, pvl and pvl2 are one model."""
    trials = simulate(MATCHING, "pvl", 3, task_settings={"trials": 20})
    fit(trials, MATCHING, ["pvl", "pvl2"], holdout=False, out=tmp_path)
    assert pd.read_csv(tmp_path / "comparison.csv")["best_for"].tolist() == [1.5, 1.5]


def test_leaky_risk_on_games_of_another_length(ils):
    """The short game's last reward, repeated to the long one's length, would pass max_total."""
    games = {"participant": ["a"] * 20 + ["b"] * 40, "action": [0, 1] * 30, "loss": 0}
    pd.DataFrame(games).assign(win=[1] * 20 + [0.1] * 40).to_csv("games.csv", index=False)
    task = ["--task", MATCHING, "--task-set", "trials=30"]
    output = ils("fit", "games.csv", *task, "--model", "leaky-risk", "--regressors", "--out", "out")
    assert "--task-set trials=40" in output
    assert len(pd.read_csv("out/regressors.csv")) == 60


@pytest.mark.filterwarnings("error:Glyph")
def test_names_that_clash_or_that_the_font_lacks(ils, people):
    groups = np.repeat(["対照", "患者"], 160)
    people.assign(note_in_file="a", note="b", group=groups).to_csv("people.csv", index=False)
    Path("ev").mkdir()
    ils("fit", "people.csv", "--task", IOWA, "--model", "random", "ev", "--jobs", 1, "--out", "ev")
    last = pd.read_csv("ev/fits.csv").iloc[-1]
    assert last[["model", "note_in_file", "note_in_file_in_file"]].tolist() == ["ev", "a", "b"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--model pvl9", "pvl-delta"),
        ("--model leaky-risk", "does not suit"),
        ("--model pvl --fix shape=3", "from 0 to 1"),
        ("--model pvl --fix shape=nan", "from 0 to 1"),
        ("--model pvl --fix rate=1", "shape, loss_aversion"),
        ("--model pvl --bound shape=1", "NAME=LOW:HIGH"),
        ("--model pvl --bound shape=1:0", "LOW:HIGH"),
        ("--model pvl --group sex", "none"),
        ("--model pvl --jobs 0", "jobs"),
        ("--model pvl --method hierarchical", "Too few people"),
    ],
)
def test_bad_input(ils, people, arguments, message):
    people.head(120).to_csv("three.csv", index=False)
    assert message in ils("fit", "three.csv", "--task", IOWA, *arguments.split(), fails=True)
    assert not Path("results").exists()
