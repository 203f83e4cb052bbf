"""The figures of `ils fit`."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ils_experiments.inference.posterior import Posterior
from ils_experiments.output.figures import COLOURS, line_style, wrapped
from ils_experiments.workflows.fit import groups
from ils_experiments.workflows.fit.fitted import Fitted
from ils_experiments.workflows.fit.predictive import Checks
from ils_experiments.workflows.fit.study import MOST_GROUPS, Study

if TYPE_CHECKING:
    from ils_experiments.output.report import Report

_MOST_CURVES, _MOST_MEASURES, _GROUPS_A_FIGURE = 3, 4, 5
_CHAINS_SHOWN, _DRAWS_SHOWN = 4, 150


def behaviour(report: "Report", checks: Checks, table: pd.DataFrame, ranked: list[str]) -> None:
    """A row of panels for each group, and a column for each measure."""
    models = [name for name in ranked if name in set(table["model"])][:_MOST_CURVES]
    names = [name for name in checks.observed.names if name in set(table["measure"])]
    if len(names) > _MOST_MEASURES:
        names = names[: _MOST_MEASURES // 2] + names[-_MOST_MEASURES // 2 :]
    caption = (
        "People's means with their 95% intervals, beside the best-ranked models. The band is "
        f"where people's mean would lie 95% of the time, if {models[0]} were true."
    )
    cohorts = list(table["group"].unique())
    for first in range(0, len(cohorts), _GROUPS_A_FIGURE):
        shown = cohorts[first : first + _GROUPS_A_FIGURE]
        cells = [(cohort, name) for cohort in shown for name in names]
        layout = len(cells), len(names), 2.1 if len(shown) > 1 else 2.6
        with report.panels("predictive", caption, *layout, sharex=True, sharey="col") as grid:
            for axes, (cohort, name) in zip(grid, cells, strict=True):
                own = table[(table["group"] == cohort) & (table["measure"] == name)]
                measure = checks.observed.measures[name]
                _curves(axes, own, models, measure.limits)
                axes.set_ylabel(wrapped(measure.title, 22))
                axes.set_title(wrapped(cohort, 30) if len(cohorts) > 1 else "")
            for axes in grid[-len(names) :]:
                axes.set_xlabel(f"block of {checks.observed.block} trials")


def _curves(axes: Any, rows: pd.DataFrame, models: list[str], limits: tuple[float, float]) -> None:
    for index, model in enumerate(models):
        own = rows[rows["model"] == model].set_index("block")
        if index == 0:
            band = (own[f"predicted_{end}"].clip(*limits) for end in ("low", "high"))
            axes.fill_between(own.index, *band, color=COLOURS[0], alpha=0.2, linewidth=0)
            ends = (own[f"observed_{end}"].clip(*limits) for end in ("low", "high"))
            axes.vlines(own.index, *ends, color="black", linewidth=1)
            axes.plot(own["observed"], "o", color="black", label="people", zorder=3)
        axes.plot(own["predicted"], label=model, **line_style(index))
    axes.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)


def estimates(report: "Report", fitted: Fitted, model: str) -> None:
    study, problem = fitted.study, fitted.fits[model].problem
    people = groups.estimates_by_person(fitted, model)
    names = list(people.index.unique())
    by_group = study.has_few_groups
    grouping = " and ".join(study.groups.columns)
    caption = f"People's estimates for {model}" + (f", by {grouping}." if by_group else ".")
    caption += " Each person's sessions are averaged." if study.sessions else ""
    caption += "".join(f" {name} is fixed at {value:g}." for name, value in problem.fixed.items())
    labels = [wrapped(name) for name in names]
    height = 1.0 + _height(labels) if by_group else 1.8
    layout = problem.size, _columns(problem.size), height
    with report.panels(f"estimates-{model}", caption, *layout, sharey=by_group) as grid:
        for axes, (name, (low, high)) in zip(grid, problem.bounds.items(), strict=True):
            if by_group:
                data = [people.loc[people.index == group, name] for group in names]
                axes.boxplot(data, orientation="horizontal", widths=0.6, flierprops={"ms": 2})
                axes.set_yticks(range(1, len(data) + 1), labels)
            else:
                axes.stairs(*np.histogram(people[name], 20, (low, high)), fill=True)
            axes.set(xlabel=name, xlim=(low - (high - low) / 30, high + (high - low) / 30))
        for axes in grid[:: layout[1]]:
            axes.set_ylabel(wrapped(grouping) if by_group else "people")


def differences(report: "Report", study: Study, posterior: Posterior, rows: pd.DataFrame) -> None:
    """`rows` are this model's, from differences.csv."""
    model, size = posterior.problem.model.name, posterior.problem.size
    pairs = list(dict.fromkeys(zip(rows["group"], rows["minus"], strict=True)))[:MOST_GROUPS]
    draws = [groups.difference_draws(study, posterior, *pair).reshape(-1, size) for pair in pairs]
    labels = [wrapped(f"{group} minus {minus}") for group, minus in pairs]
    caption = (
        f"The posteriors of group differences in {model}, with their means and 95% intervals. "
        "A cross marks one that has not converged."
    )
    caption += " These are the first pairs of groups." if len(rows) > size * len(pairs) else ""
    layout = size, _columns(size), 1.2 + 1.5 * _height(labels)
    with report.panels(f"differences-{model}", caption, *layout, sharey=True) as grid:
        for place, (axes, name) in enumerate(zip(grid, posterior.problem.bounds, strict=True)):
            own = rows[rows["parameter"] == name].head(len(pairs))
            for level, (pair, row) in enumerate(zip(draws, own.to_dict("records"), strict=True)):
                if np.isnan(row["difference"]):
                    continue
                shown = np.quantile(pair[:, place], [0.001, 0.999])
                counts, edges = np.histogram(pair[:, place], 30, tuple(shown))
                heights = 0.7 * counts / counts.max() - level
                axes.stairs(heights, edges, baseline=-level, fill=True, color=COLOURS[0], alpha=0.4)
                axes.hlines(-level, row["ci_low"], row["ci_high"], color="black")
                marker = "o" if row["converged"] else "x"
                axes.plot(row["difference"], -level, marker, color="black", markersize=7)
            axes.axvline(0, color="0.5", linewidth=0.8)
            axes.set_yticks(-np.arange(len(pairs)), labels)
            axes.set(xlabel=name, ylim=(0.7 - len(pairs), 0.8))
        for axes in grid[:: layout[1]]:
            axes.set_ylabel("groups")


def traces(report: "Report", study: Study, posterior: Posterior, rows: pd.DataFrame) -> None:
    """`rows` are this model's, from groups.csv."""
    model, size = posterior.problem.model.name, posterior.problem.size
    chains, draws = posterior.centre.shape[:2]
    kept = np.unique(np.linspace(0, draws - 1, _DRAWS_SHOWN).astype(int))
    caption = (
        f"Traces of the group means of {model}, for {_CHAINS_SHOWN} of its {chains} chains: the "
        "lowest, the highest and two between. Chains that have converged overlap."
    )
    caption += " Each panel is of the group with the worst R-hat." if len(rows) > size else ""
    with report.panels(f"traces-{model}", caption, size, _columns(size), 1.9) as grid:
        for place, (axes, name) in enumerate(zip(grid, posterior.problem.bounds, strict=True)):
            own = rows[rows["parameter"] == name]
            worst = int(own["r_hat"].fillna(0).argmax())
            values = posterior.problem.values(posterior.centre[:, :, worst])[..., place]
            spread = np.linspace(0, chains - 1, _CHAINS_SHOWN).astype(int)
            for chain in np.argsort(values.mean(axis=1))[spread]:
                axes.plot(kept, values[chain, kept], linewidth=0.6)
            group = f"{wrapped(study.group_names[worst], 18)}\n" if len(own) > 1 else ""
            axes.set(
                xlabel="draw", ylabel=name, title=f"{group}R-hat {own['r_hat'].iloc[worst]:.2f}"
            )


def _columns(parameters: int) -> int:
    return 5 if parameters == 5 else 4


def _height(labels: list[str]) -> float:
    """Inches for a stack of tick labels."""
    return len(labels) * (0.08 + 0.15 * max(label.count("\n") + 1 for label in labels))
