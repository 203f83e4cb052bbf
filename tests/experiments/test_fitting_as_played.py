"""Fits and their checks take the task from the data."""

import json
import re
from math import exp, log
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ils_agents import Model, model_class
from ils_experiments import fit, simulate

IOWA, LANDSLIDE, MATCHING = "ILS/IowaGambling-v0", "ILS/LandslideHigh-v0", "ILS/Matching-v0"
LEARNER = {"learning_rate": 0.5, "inverse_temperature": 2}


@pytest.mark.parametrize("factor", [100, 0.01, 2.5])
def test_the_unit_of_money_changes_no_fit(factor):
    trials = simulate(IOWA, "pvl-delta", 3, task_settings={"trials": 50})
    other = trials[["participant", "action"]].join(factor * trials[["win", "loss"]])
    standard, converted = (fit(data, IOWA, "q-learning") for data in (trials, other))
    assert converted["nll"].tolist() == pytest.approx(standard["nll"].tolist(), abs=1e-6)
    if factor == 2.5:
        assert "divided by 250" in converted._repr_html_()


def test_the_predictive_check_plays_freely():
    """The person only ever took A. With no sensitivity, the model takes each deck a quarter."""
    trials = pd.DataFrame({"participant": "p", "deck": ["A"] * 100, "win": 100, "loss": 0})
    trials = trials.assign(loss=simulate(IOWA, Always, 1)["loss"])
    shares = fit(trials, IOWA, "pvl", fixed={"consistency": 0}).tables["predictive"]
    assert list(shares) == ["participant", "model", "block", "action", "observed", "predicted"]
    assert shares["observed"].tolist() == [1, 0, 0, 0] * 5
    assert shares["predicted"].to_numpy() == pytest.approx(0.25, abs=0.08)


class Always(Model):
    def initial_state(self):
        return {}

    def logits(self, state, t):
        return self.per_action(0) + 100 * (self.actions == 0)

    def update(self, state, trial):
        return state


def test_the_true_model_predicts_people_whose_decks_were_swapped():
    values = {"learning_rate": 0.1, "inverse_temperature": 3}
    trials = simulate(IOWA, "q-learning", 40, parameters=values)
    swapped = trials[["participant", "win", "loss"]].assign(action=(trials["action"] + 2) % 4)
    fits = fit(swapped, IOWA, "q-learning", fixed=values)
    shares = fits.tables["predictive"].groupby("action")[["observed", "predicted"]].mean()
    assert shares["observed"][:2].sum() > 0.65
    assert shares["predicted"].tolist() == pytest.approx(shares["observed"].tolist(), abs=0.08)
    assert "Playing freely" in fits.summary


def test_the_band_holds_the_true_models_people_and_not_anothers():
    def share_inside(model, fixed):
        cells = fit(trials, IOWA, model, fixed=fixed).tables["behaviour"]
        assert set(cells["group"]) == {"a", "b"}
        return cells["observed"].between(cells["predicted_low"], cells["predicted_high"]).mean()

    trials = simulate(IOWA, "q-learning", 40, parameters=LEARNER)
    trials["group"] = np.repeat(["a", "b"], 2000)
    assert share_inside("q-learning", LEARNER) >= 0.85
    assert share_inside("random", {}) < 0.4


@pytest.mark.parametrize(
    "settings", [{"trials": 100}, {"trials": 300}, {"schedule": "montague1996"}]
)
def test_leaky_risk_takes_its_maximum_from_the_game_that_was_played(settings):
    truth = {"decay": 0.5, "personal_risk": 0, "cumulative_weight": 0.8}
    trials = simulate(MATCHING, "leaky-risk", 3, parameters=truth, task_settings=settings)
    trials = trials[["participant", "action", "win", "loss"]]
    told, untold = (
        fit(trials, MATCHING, "leaky-risk", fixed=truth, task_settings=given)
        for given in (settings, {})
    )
    assert untold["nll"].tolist() == pytest.approx(told["nll"].tolist())
    if settings == {"trials": 100}:
        free = fit(trials, MATCHING, "leaky-risk", fixed={"cumulative_weight": 0.8})
        assert free["personal_risk"].median() < 0.3


def test_each_person_has_their_own_maximum():
    values = {"decay": 0.5, "personal_risk": 0, "cumulative_weight": 1}
    games = [
        simulate(MATCHING, "random", 1, task_settings={"trials": n}).assign(participant=f"p{n}")
        for n in (20, 30)
    ]
    games = [game[["participant", "action", "win", "loss"]] for game in games]
    alone = [fit(game, MATCHING, "leaky-risk", fixed=values)["nll"][0] for game in games]
    assert fit(games, MATCHING, "leaky-risk", fixed=values)["nll"].tolist() == alone


def test_interleaved_games_and_forced_trials_by_hand():
    """x: L is forced and wins, so E_L = .5. y: R wins. x: L loses, so E_L = .25. y: L. x: R."""
    trials = pd.DataFrame({"participant": "p", "game": list("xyxyx"), "choice": list("LRLLR")})
    trials = trials.assign(reward=[1, 1, 0, 0, 0], forced=[1, 0, 0, 0, 0])
    fits = fit(trials, models="q-learning", fixed=LEARNER, regressors=True)
    chances = [0.5, exp(1) / (exp(1) + 1), 1 / (exp(1) + 1), 1 / (exp(0.5) + 1)]
    assert fits["nll"][0] == pytest.approx(-np.log(chances).sum())
    assert fits.loc[0, ["n_trials", "n_forced"]].tolist() == [4, 1]
    assert fits.tables["regressors"]["p_chosen"][1:].tolist() == pytest.approx(chances)

    left = fits.tables["predictive"].query("action == 0")  # by the place in a game
    assert left["observed"].tolist() == [0, 1, 0]
    assert left["predicted"].tolist() == pytest.approx([0.5, 0.5, 1 - chances[3]], abs=1e-4)
    assert "one step ahead" in fits.summary
    free = fit(trials, models="q-learning", holdout=True).iloc[0]
    assert free["bic"] == pytest.approx(2 * free["nll"] + 2 * log(4))
    assert free["holdout_chance"] == pytest.approx(-log(2))


class Cued(Model):
    """Leans to the first action by the cue plus the trial's place in time."""

    def initial_state(self):
        return {"lean": self.per_person(0)}

    def see_cues(self, state, cues):
        return {"lean": self.per_person(cues["hint"] + cues["trial"])}

    def logits(self, state, t):
        return state["lean"] * (self.actions == 0)

    def update(self, state, trial):
        return state


def test_a_model_sees_cues_and_the_place_of_a_missed_trial():
    trials = pd.DataFrame({"participant": "p", "trial": [1, 2, 3], "choice": ["L", None, "R"]})
    trials = trials.assign(reward=[1, None, 0], hint=[0.5, 0, -1])
    expected = log(1 + exp(-1.5)) + log(1 + exp(2))
    assert fit(trials, models=Cued, cues="hint")["nll"][0] == pytest.approx(expected)


def short_games(missed, seed):
    """30 people play 10 games of 20 trials, with a learning rate of .3 and a sensitivity of 5."""
    rng, rows, games = np.random.default_rng(seed), [], np.arange(300)
    pays, value = rng.permuted(np.tile([0.8, 0.2], (300, 1)), axis=1), np.zeros((300, 2))
    nll = np.zeros(300)
    for trial in range(1, 21):
        lean = 5 * (value[:, 1] - value[:, 0])
        choice = (rng.logistic(size=300) < lean).astype(int)
        reward, answered = rng.random(300) < pays[games, choice], rng.random(300) >= missed
        nll += answered * np.logaddexp(0, np.where(choice, -lean, lean))
        value[games, choice] += answered * 0.3 * (reward - value[games, choice])
        row = {"participant": games // 10, "game": games % 10, "trial": trial}
        row["choice"] = np.where(answered, np.array(["L", "R"])[choice], None)
        rows.append(pd.DataFrame(row | {"reward": np.where(answered, reward, np.nan)}))
    return pd.concat(rows).sort_values(["participant", "game", "trial"]), nll.reshape(30, 10).sum(1)


@pytest.mark.parametrize("missed", [0, 0.03])
def test_parameters_come_back_from_many_short_games(missed):
    truth = {"learning_rate": 0.3, "inverse_temperature": 5}
    studies = [short_games(missed, seed) for seed in range(3)]
    trials, nll = studies[0]
    assert fit(trials, models="q-learning", fixed=truth)["nll"].to_numpy() == pytest.approx(nll)
    fits = pd.concat([fit(trials, models="q-learning") for trials, _ in studies])
    assert fits["learning_rate"].median() == pytest.approx(0.3, abs=0.04)
    assert fits["inverse_temperature"].median() == pytest.approx(5, abs=0.6)
    assert (fits["n_trials"] + fits["n_missed"] == 200).all()


def test_the_manuals_own_task_is_fitted_and_recovered(ils):
    page = (Path(__file__).parents[2] / "docs/environments.md").read_text(encoding="utf-8")
    source = re.search(r"<!-- file: bandit.py -->\n```python\n(.*?)```", page, re.S)[1]
    Path("arms.py").write_text(source[: source.index("ils_gym.register(")])
    task, model = "arms.py:Bandit", ["--model", "q-learning", "--jobs", 1]
    ils("simulate", task, "q-learning", "-n", 3, "--out", "sim.csv")
    assert "Playing freely" in ils("fit", "sim.csv", "--task", task, *model)
    assert "20 trials" in ils("recover", task, *model, "-n", 3, "--trials", 20)


class Conformist(Cued):
    def see_cues(self, state, cues):
        return {"lean": self.per_person(np.nan_to_num(cues["norm"]))}


def test_arms_go_in_whole_each_under_its_own_settings():
    arms = {"control": {"rounds": 6}, "norm": {"rounds": 12, "norm": 0.8}}
    export = pd.concat(
        simulate(LANDSLIDE, Always, 2, task_settings=settings)
        .drop(columns="norm", errors="ignore")
        .assign(arm=arm, task=LANDSLIDE, task_settings=json.dumps(settings))
        .pipe(lambda rows, arm=arm: rows.assign(participant=arm + rows["participant"]))
        for arm, settings in arms.items()
    )
    fits = fit(export, models=[Conformist, model_class("random")], holdout=False)
    expected = [6 * log(10)] * 2 + [12 * log(1 + 9 * exp(-0.8))] * 2
    assert fits["nll"][:4].tolist() == pytest.approx(expected)
    assert set(fits.tables["behaviour"].query("model == 'conformist'")["group"]) == set(arms)
