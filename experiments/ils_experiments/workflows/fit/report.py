"""The report of `ils fit`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ils_experiments.data.reading import Trials
from ils_experiments.inference.estimates import Z_95, Estimates
from ils_experiments.inference.free_play import REPEATS
from ils_experiments.output.figures import COLOURS
from ils_experiments.output.report import Report
from ils_experiments.workflows.fit.predictive import block_size
from ils_gym import Task

_MOST_GROUPS, _MOST_ROWS, _MOST_CURVES = 12, 120, 6


def fit_report(
    trials: Trials,
    task: Task,
    fits: Sequence[Estimates],
    results: Mapping[str, Any],
    grouping: tuple[str | None, "pd.Series[Any]"],
    remarks: list[str],
) -> Report:
    report = Report("Models fitted to each participant")
    report.text(" ".join(trials.notes))
    _comparison(report, results["comparison.csv"].round(3), results["fits.csv"])
    by_name = {fit.problem.model.name: fit for fit in fits}
    ranked = [by_name[name] for name in results["comparison.csv"]["model"]]
    _predictive(report, trials, task, ranked, results["predictive.csv"], remarks)
    if fits[0].groups:
        _group_fits(report, ranked, results["groups.csv"], results["differences.csv"])
    report.heading("Parameters")
    for fit in ranked:
        _parameters(report, fit, *grouping)
    return report


def _comparison(report: Report, comparison: pd.DataFrame, fits: pd.DataFrame) -> None:
    report.heading("Model comparison")
    criterion = "iBIC" if "ibic" in comparison else "BIC"
    names = {"aic": "AIC", "bic": "BIC", "ibic": "iBIC"}
    shown = ["model", "parameters", "nll", *names, "best_for", "frequency", "protected_exceedance"]
    caption = (
        f"Sums over {comparison['people'][0]:,} people, ordered by {criterion}; lower is better."
    )
    if "omnibus_risk" in comparison:
        caption += (
            " Protected exceedance is the chance that a model is the commonest in the population. "
            f"It allows for the risk, here {comparison['omnibus_risk'][0]:.3f}, that all are "
            "equally common."
        )
    report.table(comparison.filter(shown).rename(columns=names), caption)

    if "holdout_ll" in comparison:
        names = {"holdout_ll": "log likelihood", "holdout_gain": "mean gain"}
        names |= {"holdout_median_gain": "median gain", "beats_chance": "share beating chance"}
        held_out = comparison.sort_values("holdout_ll", ascending=False).filter(["model", *names])
        report.table(
            held_out.rename(columns=names),
            "Each person's last 20% of trials, scored after a fit to the first 80%. Gain is log "
            "likelihood above chance, per person. A few overconfident fits can sink the mean.",
        )
    flags = fits.assign(not_converged=~fits["converged"] & ~fits["failed"])
    counts = flags.groupby("model", sort=False)[["at_bound", "not_converged", "failed"]].sum()
    report.table(
        counts.reset_index(),
        "People whose fit is flagged. An estimate at a bound is a limit, not a measurement. "
        "Anyone with a failed fit is left out of the comparison for every model.",
    )


def _predictive(
    report: Report,
    trials: Trials,
    task: Task,
    fits: Sequence[Estimates],
    shares: pd.DataFrame,
    remarks: list[str],
) -> None:
    report.heading("Predictive check")
    report.text(
        f"Each fitted person played the task {REPEATS} times with no sight of the real choices. A "
        "model can predict the next choice well and still fail to behave as the participants do. "
        + " ".join(remarks)
    )
    measures = ["observed", "predicted"]
    shares = shares.rename_axis("person").reset_index()
    if task.ordered_actions:
        weighted = shares[measures].mul((shares["action"] + 0.5) / len(task.action_labels), axis=0)
        keys = [shares[name] for name in ("model", "person", "block")]
        curves = weighted.groupby(keys).sum(min_count=1).reset_index()
        curves["panel"] = trials.people["task"].to_numpy()[curves["person"]]
        what = "mean share chosen"
    else:
        curves = shares.assign(panel=np.array(task.action_labels)[shares["action"]])
        what = "share of choices"

    names = [fit.problem.model.name for fit in fits]
    size = block_size(fits[0].sample.lengths)
    caption = (
        f"By block of {size} trials. The band is the participants' 95% interval. Later blocks "
        "hold only those who played that long."
    ) + (f" The best {_MOST_CURVES} models are shown." if len(names) > _MOST_CURVES else "")
    panels = curves.groupby("panel")
    with report.panels("figure", caption, panels.ngroups, columns=4, sharey=True) as grid:
        for axes, (title, panel) in zip(grid, panels, strict=True):
            seen = panel.drop_duplicates(["person", "block"]).groupby("block")["observed"]
            mean, reach = seen.mean(), Z_95 * seen.sem().fillna(0)
            axes.fill_between(
                mean.index, *np.clip([mean - reach, mean + reach], 0, 1), color="0.85"
            )
            axes.plot(mean, "o-", color="black", markersize=3, label="participants")
            predicted = panel.groupby(["model", "block"])["predicted"].mean()
            for name, colour in zip(names[:_MOST_CURVES], COLOURS, strict=False):
                axes.plot(predicted.get(name, []), color=colour, label=name)
            axes.set(title=title, xlabel="block")
            axes.xaxis.get_major_locator().set_params(integer=True)
        grid[0].set_ylabel(what)
    errors = (curves["observed"] - curves["predicted"]).pow(2).groupby(curves["model"]).mean()
    report.table(
        errors.pow(0.5).reindex(names).rename("error").reset_index(),
        f"Root mean square error in the {what}, over people and blocks.",
    )


def _group_fits(
    report: Report,
    fits: Sequence[Estimates],
    groups: pd.DataFrame | None,
    differences: pd.DataFrame | None,
) -> None:
    if groups is None:
        return
    report.heading("Groups")
    paths = {f.problem.model.name: f.groups for f in fits if f.groups and f.problem.size}
    report.text(
        " ".join(
            f"{name} {'converged in' if fit.converged else 'HAD NOT CONVERGED after'} "
            f"{len(fit.changes)} rounds."
            for name, fit in paths.items()
        )
    )
    with report.panels("figure", "The largest change, by round.") as (axes,):
        for name, fit in paths.items():
            axes.semilogy(range(1, len(fit.changes) + 1), fit.changes, "o-", label=name)
        axes.xaxis.get_major_locator().set_params(integer=True)
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter("")
        axes.set(xlabel="round", ylabel="change, in standard errors")
    _long_table(
        report,
        groups.drop(columns=["logit_mean", "logit_spread"]),
        "Each group's mean with its 95% interval, and the spread between its people.",
        "groups.csv",
    )
    if differences is not None:
        caption = (
            "Differences between group means, with 95% intervals that are not corrected for the "
            "number of comparisons. Use these, not a test on people's estimates, which each "
            "group's prior has pulled together."
        )
        _long_table(report, differences, caption, "differences.csv")


def _long_table(report: Report, table: pd.DataFrame, caption: str, file: str) -> None:
    cut = f" The first {_MOST_ROWS} rows; {file} has all." if len(table) > _MOST_ROWS else ""
    report.table(table.head(_MOST_ROWS), caption + cut)


def _parameters(
    report: Report, fit: Estimates, column: str | None, labels: "pd.Series[Any]"
) -> None:
    problem = fit.problem
    if not problem.size:
        return
    values = pd.DataFrame(fit.values, columns=list(problem.bounds))[~fit.failed]
    groups = values.groupby(labels, observed=True)
    by_group = 1 < groups.ngroups <= _MOST_GROUPS
    caption = problem.model.name + (f", by {column}." if by_group else ".")
    caption += "".join(f" {name} is fixed at {value:g}." for name, value in problem.fixed.items())
    height = 1.2 + 0.22 * groups.ngroups if by_group else 1.8
    columns = 4 if problem.size != 5 else 5
    with report.panels("figure", caption, problem.size, columns, height, sharey=by_group) as grid:
        for axes, (name, (low, high)) in zip(grid, problem.bounds.items(), strict=True):
            if by_group:
                data = [group[name] for _, group in groups]
                axes.boxplot(data, orientation="horizontal", widths=0.6, flierprops={"ms": 2})
                axes.set_yticks(range(1, len(data) + 1), [str(label)[:24] for label, _ in groups])
            else:
                axes.stairs(*np.histogram(values[name], 20, (low, high)), fill=True)
            axes.set(xlabel=name, xlim=(low - (high - low) / 30, high + (high - low) / 30))
        if not by_group:
            grid[0].set_ylabel("people")
    summary = values.quantile([0.25, 0.5, 0.75]).T.set_axis(["25%", "median", "75%"], axis=1)
    meanings = [problem.model.parameters[name].meaning for name in problem.bounds]
    report.table(summary.assign(meaning=meanings).reset_index(names="parameter"))
