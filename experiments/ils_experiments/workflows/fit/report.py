"""The evidence in the report of `ils fit`."""

from typing import TYPE_CHECKING

import pandas as pd

from ils_experiments.inference.network import NETWORK
from ils_experiments.output.result import Tables
from ils_experiments.workflows.fit.findings import listed, with_interval
from ils_experiments.workflows.fit.fitted import Fitted
from ils_experiments.workflows.fit.groups import estimates_by_person
from ils_experiments.workflows.fit.methods import methods
from ils_experiments.workflows.fit.predictive import REPEATS, Checks
from ils_experiments.workflows.fit.shortfall import good_outcome

if TYPE_CHECKING:
    from ils_experiments.output.report import Report

_MOST_ROWS = 60
_MOST_IN_DETAIL = 3  # models
_TITLES = {
    **{"aic": "AIC", "bic": "BIC", "ibic": "iBIC", "r_hat": "R-hat", "ess": "ESS"},
    **{"new_people_nll": "score"},
    **{"new_people_se": "SE", "new_people_difference": "behind by"},
    **{"new_people_difference_se": "SE of that", "holdout_median_gain": "median held-out gain"},
}


def evidence(checks: Checks, report: "Report", tables: Tables) -> None:
    fitted, ranked = checks.fitted, list(tables["comparison"]["model"])
    free = [name for name in ranked if name in fitted.fits and fitted.fits[name].problem.size]
    _comparison(report, fitted, tables["comparison"])
    if "shortfall" in tables:
        _shortfall(report, fitted, tables["shortfall"], ranked)
    _predictive(report, checks, tables["behaviour"], ranked)
    if free:
        _groups(report, fitted, tables, free[:_MOST_IN_DETAIL])
        _parameters(report, fitted, tables["fits"], free)
    report.heading("The data")
    report.text(" ".join([*fitted.study.data.notes, fitted.study.played.scale_sentence]))
    report.methods(*methods(checks))


def _table(report: "Report", table: pd.DataFrame, caption: str, keys: int = 1) -> None:
    if len(table) > _MOST_ROWS:
        caption += f" These are the first {_MOST_ROWS} rows, and the CSV file has all."
    table = table.head(_MOST_ROWS)
    if "ci_low" in table:
        # The rows are of parameters on unlike scales, so each gets its own precision.
        ends = ["ci_low", "ci_high"]
        name = table.columns[list(table).index("ci_low") - 1]
        cells = [with_interval(*row) for row in table[[name, *ends]].to_numpy()]
        table = table.assign(**{name: cells}).drop(columns=ends).round({"ess": 0})
        table = table.rename(columns={name: f"{name} (95% interval)"})
    report.table(table.rename(columns=_TITLES), caption, keys)


def _comparison(report: "Report", fitted: Fitted, table: pd.DataFrame) -> None:
    report.heading("Which model is best")
    criteria = (
        "nll is minus the log likelihood of the choices, summed over people. AIC and BIC add a "
        "penalty for each parameter, and BIC's is the larger. Lower is better for all three."
    )
    if "new_people_nll" in table:
        caption = (
            "The score is minus the log probability of each choice of a person who was left out of "
            "the fit, in nats; lower is better. SE is its standard error over people. A model is "
            "clearly behind the best cognitive model when the difference is over 1.96 times its "
            "own standard error."
        )
        if "gap_closed" in table:
            caption += " Gap closed is 0 at chance and 1 at the network's score."
        shown = table.filter(regex="^(model|parameters|new_people.*|clearly.*|gap.*|converged)$")
        _table(report, shown.round(4), caption)
        if "influential_people" in table and table["influential_people"].any():
            counts = table[table["influential_people"] > 0].set_index("model")["influential_people"]
            report.text(
                "Leaving a person out is estimated from the fit to everyone, which is rough for "
                "those who move that fit much (Pareto k above 0.7). They number "
                f"{listed(f'{count:.0f} for {model}' for model, count in counts.items())}."
            )
    elif "mean_rank" in table:
        caption = (
            "Each person ranks the models by BIC, which is the misfit to their choices plus a "
            "penalty for each parameter. The models are in order of mean rank, so no one person "
            "can decide it. The counts are of people whom a model fits better and worse than the "
            "first does. It is clearly behind where a sign test on those gives p < 0.05."
        )
        shown = table.filter(regex="^(model|parameters|mean_rank|.*_than_first|clearly_behind)$")
        _table(report, shown, caption)
    if fitted.fits:
        _other_criteria(report, table[table["model"] != NETWORK], criteria)


def _other_criteria(report: "Report", table: pd.DataFrame, caption: str) -> None:
    if "ibic" in table:
        caption += " iBIC averages each person's likelihood over their group instead."
    if "omnibus_risk" in table:
        caption += (
            " Best for counts the people whom a model explains best. Protected exceedance is the "
            "chance that it is the commonest model in the population, allowing for the chance, "
            f"here {table['omnibus_risk'].iloc[0]:.3f}, that all are equally common."
        )
    if "holdout_ll" in table:
        caption += (
            " Held-out gain is the log likelihood, above chance, of a person's last 20% of trials "
            "after a fit to the first 80%."
        )
    if len(table) > 1:
        caption = f"Other criteria that papers report, with the models in the same order. {caption}"
    shown = ["nll", "aic", "bic", "ibic", "best_for", "protected_exceedance", "holdout_median_gain"]
    _table(report, table.filter(["model", *shown]).round(3), caption)


def _shortfall(report: "Report", fitted: Fitted, table: pd.DataFrame, ranked: list[str]) -> None:
    report.heading("Where the models fall short of the network")
    wide = table.pivot(index="model", columns="kind", values="part_of_gap")
    good = good_outcome(fitted.study.data)
    caption = (
        "The nats a choice that a model loses to the network, split by the kind of trial. A "
        f"negative number is a gain. A good outcome is a net above {good:g}. "
        "Here each person is predicted from the other people's parameters, so a row may add up to "
        "somewhat more than the difference between the scores above."
    )
    _table(report, wide.loc[[m for m in ranked if m in wide.index]].round(4).reset_index(), caption)


def _predictive(report: "Report", checks: Checks, table: pd.DataFrame, ranked: list[str]) -> None:
    from ils_experiments.workflows.fit import figures

    report.heading("Do the models behave as people do")
    if checks.why_not_free:
        report.text(
            f"The models cannot play freely, since {checks.why_not_free}. So this check is one "
            "step ahead: each choice is predicted from the person's real choices and outcomes "
            "until then. That is an easier test. A model matches people when their mean lies in "
            "its 95% band, whose width comes from how much its errors vary between people."
        )
    else:
        report.text(
            f"Each fitted person played their own game {REPEATS} times, with no sight of the real "
            "choices. A model can predict the next choice well and still fail to behave as people "
            "do. It matches people when their mean lies in its 95% band."
        )
    sentences = checks.fitted.study.played.task_sentences
    if len(sentences) > 1 or not checks.why_not_free:
        report.text(" ".join(sentences))
    if table.empty:
        return
    report.text(" ".join(f"{m.title}: {m.meaning}" for m in checks.observed.measures.values()))
    figures.behaviour(report, checks, table, ranked)
    squares = (table["observed"] - table["predicted"]) ** 2 * table["people"]
    cells = table.assign(squares=squares).dropna(subset="squares").groupby(["model", "measure"])
    errors = (cells["squares"].sum() / cells["people"].sum()).pow(0.5).unstack()
    errors = errors.reindex(ranked).filter(checks.observed.names).reset_index()
    _table(report, errors, "The root mean square distance from people's block means.")


def _groups(report: "Report", fitted: Fitted, tables: Tables, models: list[str]) -> None:
    from ils_experiments.workflows.fit import figures

    def rows(name: str, model: str) -> pd.DataFrame:
        return tables[name][tables[name]["model"] == model].drop(columns="model")

    if "contrasts" in tables:
        report.heading("Do the groups differ")
        caption = (
            f"Differences between the groups' mean estimates for {models[0]}, with Welch's "
            "intervals. Each person counts once, and no correction is made for the number of rows."
        )
        _table(report, rows("contrasts", models[0]), caption, keys=3)
    if "groups" not in tables:
        return
    report.heading("Groups and effects")
    report.text(
        "R-hat compares the sampler's chains, and is 1 when they agree. ESS is the number of "
        "independent draws that the samples are worth. A row has converged when R-hat is at most "
        "1.05 and ESS is at least 400. Intervals hold 95% of the posterior, and are not corrected "
        "for their number. Test effects here, and not on people's estimates, which their group has "
        "pulled together. The CSV files have every model."
    )
    for model in models:
        posterior = fitted.fits[model].posterior
        assert posterior
        caption = f"{model}: each group's mean, and the spread between its people."
        means = rows("groups", model)
        shown = means.drop(columns=["logit_mean", "logit_spread"])
        shown.insert(list(shown).index("r_hat"), "spread", shown.pop("spread"))
        _table(report, shown, caption, keys=3)
        if "differences" in tables:
            figures.differences(report, fitted.study, posterior, rows("differences", model))
            _table(report, rows("differences", model), f"{model}: differences of means.", keys=3)
        if "effects" in tables:
            effects = rows("effects", model).drop(columns="term")
            effects = effects.set_index(["meaning", "group"]).reset_index(
                names=["effect of", "group"]
            )
            caption = f"{model}: effects on the logit of the parameter's place in its range."
            _table(report, effects, caption, keys=3)
        if "reliability" in tables:
            caption = (
                f"{model}: test-retest reliability, the share of the variance in one session's "
                "values that is due to lasting differences between people."
            )
            _table(report, rows("reliability", model), caption, keys=2)
        figures.traces(report, fitted.study, posterior, means)


def _parameters(report: "Report", fitted: Fitted, fits: pd.DataFrame, models: list[str]) -> None:
    from ils_experiments.workflows.fit import figures

    report.heading("Each person's parameters")
    flags = fits.assign(not_converged=~fits["converged"] & ~fits["failed"])
    counts = flags.groupby("model")[["at_bound", "not_converged", "failed"]].sum().loc[models]
    caption = "People whose fit is flagged. An estimate at a bound is a limit, not a measurement."
    _table(report, counts.reset_index(), caption)
    for model in models:
        figures.estimates(report, fitted, model)
        quartiles = estimates_by_person(fitted, model).quantile([0.25, 0.5, 0.75]).T
        declared = fitted.fits[model].problem.model.parameters
        table = quartiles.set_axis(["25%", "median", "75%"], axis=1)
        table["meaning"] = [declared[name].meaning for name in table.index]
        _table(report, table.reset_index(names="parameter"), "")
