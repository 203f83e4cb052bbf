"""The findings and the evidence of `ils recover`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from ils_experiments.inference.design import METHOD_SOURCES, METHOD_WORDS
from ils_experiments.output.result import Tables
from ils_experiments.workflows.recover.tables import MEASURABLE

if TYPE_CHECKING:
    from ils_experiments.output.report import Report

_MOST_POINTS = 500
_RECOVERY = (
    "Wilson and Collins (2019). Ten simple rules for the computational modeling of behavioral "
    "data. eLife 8."
)


class Plan(NamedTuple):
    task: str
    people: int
    trials: int
    method: str
    origins: list[str]  # of each model's true values
    settings: dict[str, Any]

    @property
    def description(self) -> str:
        who = "; or ".join(dict.fromkeys(self.origins)) or "people"
        fixed, bounds, task = (self.settings[k] or {} for k in ("fixed", "bounds", "task_settings"))
        changes = [f"{name} was fixed at {value:g}" for name, value in fixed.items()]
        changes += [f"{name} was kept from {a:g} to {b:g}" for name, (a, b) in bounds.items()]
        changes += [f"the task's {name} was {_brief(value)}" for name, value in task.items()]
        text = (
            f"For each model, {self.trials:,} trials of {self.task} were played by "
            f"{self.people:,} simulated {who}."
        )
        return text + (f" Throughout, {'; '.join(changes)}." if changes else "")


def _brief(value: Any) -> str:
    return str(value) if len(str(value)) <= 60 else "as run.json has it"


def findings(plan: Plan, tables: Tables) -> list[str]:
    how = "by maximum likelihood" if plan.method == "ml" else "hierarchically"
    paragraphs = _parameter_findings(tables["recovery"]), _model_findings(tables["confusion"])
    texts = [f"{plan.description} They were fitted {how}.", *map(" ".join, paragraphs)]
    return [text for text in texts if text]


def _parameter_findings(recovery: pd.DataFrame) -> Iterator[str]:
    settled = recovery[recovery["converged"]] if "converged" in recovery else recovery
    weak = settled[~settled["measurable"].astype(bool)].groupby("model", sort=False)
    named = [
        ", ".join(f"{row.parameter} ({row.correlation:.2f})" for row in rows.itertuples())
        + f" in {model}"
        for model, rows in weak
    ]
    if named:
        yield f"This design cannot measure {'; '.join(named)}."
        yield f"In brackets is the correlation of fitted and true values; {MEASURABLE} is enough."
        yield "Try more trials, narrower bounds, or fixing a parameter."
    elif len(settled):
        yield (
            f"This design measures every parameter of {', '.join(settled['model'].unique())}: "
            f"fitted and true values correlate at {settled['correlation'].min():.2f} or more."
        )
    for model in recovery["model"].drop(settled.index).unique():
        yield f"The fit of {model} has not converged, so it gives no finding. Raise --sweeps."


def _shares(confusion: pd.DataFrame) -> pd.DataFrame:
    return confusion.set_index("simulated").iloc[:, : len(confusion)]


def _model_findings(confusion: pd.DataFrame) -> Iterator[str]:
    if len(confusion) == 1:
        return
    if "converged" in confusion and not confusion["converged"].all():
        yield "Some fits have not converged, so there is no finding on telling models apart."
        return
    shares = _shares(confusion)
    own = pd.Series(np.diag(shares), shares.index)
    if own.min() > 0.5:
        yield f"It tells the models apart: each fits at least {own.min():.0%} of its people best."
    for name, share in own[own <= 0.5].items():
        others = shares.loc[str(name)].drop(name)
        rival, other = others.idxmax(), others.max()
        yield f"Only {share:.0%} of {name}'s people are put down to it, and {other:.0%} to {rival}."


def evidence(plan: Plan, report: "Report", tables: Tables) -> None:
    criterion = "BIC" if plan.method == "ml" else "their evidence"
    recovery = tables["recovery"]
    report.heading("Do the parameters come back")
    caption = (
        "Fitted against true values. Bias is the mean error, and rmse is its root mean square. A "
        f"parameter is measurable at a correlation of {MEASURABLE}, where true values explain half "
        "of the variance of the fitted ones."
    )
    if "coverage" in recovery:
        caption += " Coverage is the share of true values inside their 95% intervals."
    report.table(recovery, caption, keys=2)
    for model, people in tables["estimates"].groupby("model", sort=False):
        _scatter(report, str(model), people)
    text = f"{plan.description} {METHOD_WORDS[plan.method]}"
    if len(tables["confusion"]) > 1:
        _confusion(report, _shares(tables["confusion"]), criterion)
        text += f" Every model was fitted to everyone, and people were classed by {criterion}."
    text += " This follows Wilson and Collins (2019), and was done with ils-gym."
    report.methods(text, [_RECOVERY, *METHOD_SOURCES[plan.method]])


def _scatter(report: "Report", model: str, people: pd.DataFrame) -> None:
    panels = people.groupby("parameter", sort=False)
    caption = f"{model}. Perfect recovery would lie on the grey line."
    with report.panels(f"recovery-{model}", caption, panels.ngroups, 4, 2.1) as grid:
        for axes, (parameter, values) in zip(grid, panels, strict=True):
            shown, ends = values.head(_MOST_POINTS), values["true"].agg(["min", "max"])
            axes.plot(ends, ends, color="0.7")
            axes.plot(shown["true"], shown["fitted"], ".", markersize=4, alpha=0.6)
            axes.set(title=parameter, xlabel="true", ylabel="fitted")


def _confusion(report: "Report", shares: pd.DataFrame, criterion: str) -> None:
    report.heading("Can the models be told apart")
    cells, names = shares.to_numpy(), list(shares.columns)
    meaning = "the misfit to a person's choices plus a penalty for each parameter"
    if criterion != "BIC":
        meaning = "a person's likelihood averaged over the fitted group"
    caption = (
        "The share of each model's simulated people whom each model fits best, by "
        f"{criterion}: {meaning}."
    )
    with report.panels("confusion", caption, height=1.2 + 0.4 * len(names)) as (axes,):
        axes.imshow(cells, cmap="Blues", vmin=0, vmax=1)
        for (row, column), share in np.ndenumerate(cells):
            colour = "white" if share > 0.55 else "black"
            axes.text(column, row, f"{share:.2f}", ha="center", va="center", color=colour)
        axes.set_xticks(range(len(names)), names, rotation=30, ha="right")
        axes.set_yticks(range(len(names)), names)
        axes.set(xlabel="best fit", ylabel="simulated")
