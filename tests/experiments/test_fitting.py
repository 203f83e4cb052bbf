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


def test_criteria_held_out_trials_and_regressors_by_hand():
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
    fits = fit(trials, IOWA, models, fixed=fixed, regressors=True)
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

    regressors = fits.tables["regressors"].query("model == 'q-learning'")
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


def test_models_that_tie_share_their_people():
    """With no losses, pvl and pvl2 are one model."""
    trials = simulate(MATCHING, "pvl", 3, task_settings={"trials": 20})
    table = fit(trials, MATCHING, ["pvl", "pvl2"], holdout=False).tables["comparison"]
    assert table["best_for"].tolist() == table["mean_rank"].tolist() == [1.5, 1.5]


@pytest.mark.parametrize("method", ["ml", "hierarchical"])
def test_one_persons_failure_is_flagged_and_loses_nobody_else(method):
    trials = simulate(MATCHING, "random", 6, task_settings={"trials": 20})
    trials.loc[25, "loss"] = 1
    options = {"method": method, "sweeps": 20, "task_settings": {"outcome_scale": 1}}
    fits = fit(trials, MATCHING, "leaky-risk", regressors=True, **options)
    assert fits["failed"].tolist() == [False, True, False, False, False, False]
    assert "negative reward" in fits["note"][1] and "failed for 1 person" in fits.summary
    assert fits.tables["comparison"]["people"].tolist() == [5]
    assert len(fits.tables["regressors"]) == 100


def test_a_model_that_fails_for_many_is_left_out_and_the_people_stay():
    trials = simulate(MATCHING, "random", 6, task_settings={"trials": 20})
    trials.loc[[5, 25, 45], "loss"] = 1
    fits = fit(trials, MATCHING, ["leaky-risk", "random"], task_settings={"outcome_scale": 1})
    assert fits.tables["comparison"][["model", "people"]].to_numpy().tolist() == [["random", 6]]
    assert "the model is left out" in fits.summary


class Lefty(ils_agents.Model):
    """Takes the first of two actions with the chance 0.9, whatever happens."""

    def initial_state(self):
        return {}

    def logits(self, state, t):
        return np.log(self.per_action(0.1) + 0.8 * (self.actions == 0))

    def update(self, state, trial):
        return state


def test_one_person_cannot_decide_the_ranking():
    """Nine people gain ln(1.8) a trial under Lefty. The tenth loses more than all of that."""
    people = np.repeat(range(10), [10] * 9 + [200])
    trials = pd.DataFrame({"participant": people, "choice": np.where(people < 9, "L", "R")})
    trials["reward"] = np.arange(len(trials)) % 2
    fits = fit(trials, models=["random", Lefty])
    first, second = fits.tables["comparison"].to_dict("records")
    assert first["model"] == "lefty" and first["bic"] > second["bic"]
    assert (first["mean_rank"], second["mean_rank"]) == pytest.approx((1.1, 1.9))
    assert second["clearly_behind"]  # a sign test of 9 against 1 has p = 22/1024
    assert "fits 9 of the 10 people better" in fits.summary and "clearly favour" in fits.summary
    fewer = fit(trials.query("participant > 2"), models=["random", Lefty])  # p = 16/128
    assert "do not clearly favour lefty over random" in fewer.summary


def test_the_report_and_the_terminal_say_the_same(ils, people, check_report):
    names = [f"<b>a group whose long name ends in {end}" for end in "AB"]
    people.assign(group=np.repeat(names, 160), completion_code="SECRET").to_csv(
        "p.csv", index=False
    )
    fits = fit("p.csv", IOWA, ["q-learning", "random+stickiness"], holdout=False)
    folder = check_report(fits)
    assert "8 simulated people" in fits.summary
    assert not any(b"SECRET" in file.read_bytes() for file in folder.iterdir())
    assert "<b>" not in (folder / "report.html").read_text(encoding="utf-8")
    ticks = fits.figures["estimates-q-learning"].axes[0].get_yticklabels()
    assert [tick.get_text().replace("\n", " ") for tick in ticks] == names
    printed = ils("fit", "p.csv", "--task", IOWA, "--model", "random", "--group", "none")
    assert fit("p.csv", IOWA, "random", group="none").summary in printed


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
        ("--model pvl --sweeps 0", "sweeps"),
        ("--model pvl --method ml --covariate age", "Leave out --method ml"),
        ("--model pvl --method hierarchical", "Too few people"),
    ],
)
def test_bad_input(ils, people, arguments, message):
    people.head(120).to_csv("three.csv", index=False)
    assert message in ils("fit", "three.csv", "--task", IOWA, *arguments.split(), fails=True)
    assert not Path("results").exists()
