"""The report of `ils describe`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ils_experiments.evaluation.samples import simulated_note
from ils_experiments.output.result import Tables
from ils_experiments.workflows.describe import statistics
from ils_experiments.workflows.describe.tables import Description
from ils_gym.words import listed

if TYPE_CHECKING:
    from ils_experiments.output.report import Report

_MOST_LISTED = 4
_MOST_ROWS = 40
_REFERENCES = (
    "Derrick, B., Russ, B., Toher, D. and White, P. (2017). Test statistics for the comparison of "
    "means for two samples that include both paired and independent observations. Journal of "
    "Modern Applied Statistical Methods 16(1).",
    "Holm, S. (1979). A simple sequentially rejective multiple test procedure. Scandinavian "
    "Journal of Statistics 6, 65-70.",
)


def _figure(found: Description, measure: str, value: float) -> str:
    """To about a hundredth of the measure's range."""
    low, high = found.tally.measures[measure].limits
    return f"{value:z,.{1 if high - low > 10 else 2}f}".replace("-", "−")


def _estimate(found: Description, measure: str, row: Any, name: str) -> str:
    value, low, high = (_figure(found, measure, row[key]) for key in (name, "ci_low", "ci_high"))
    return value if np.isnan(row["ci_low"]) else f"{value} (95% interval {low} to {high})"


def _sample(found: Description) -> str:
    people, choices = found.units["participant"].nunique(), len(found.dataset.table)
    sizes = found.units.groupby("group", observed=True)["participant"].nunique()
    sentence = f"{people:,} {'people' if people > 1 else 'person'} played {choices:,} trials"
    if found.dataset.has_sessions:
        sentence += f" in {len(found.units):,} sessions"
    if len(sizes) > _MOST_LISTED:
        return f"{sentence}, in {len(sizes)} groups."
    groups = listed([f"{size:,} in {name}" for name, size in sizes.items()], "and")
    return f"{sentence}: {groups}." if len(sizes) > 1 else f"{sentence}."


def _level(found: Description, measure: str, rows: pd.DataFrame) -> str:
    title, rows = found.tally.measures[measure].title, rows.dropna(subset="mean")
    if rows.empty:
        return f"{title} applies to no trial."
    if not found.groups.columns or found.groups.labels.nunique() == 1:
        return f"{title} is {_estimate(found, measure, rows.iloc[0], 'mean')}."
    means = rows.set_index("group")["mean"]
    levels = {name: f"{_figure(found, measure, mean)} in {name}" for name, mean in means.items()}
    if len(levels) > _MOST_LISTED:
        return f"{title} ranges from {levels[means.idxmin()]} to {levels[means.idxmax()]}."
    return f"{title} is {listed(list(levels.values()), 'and')}."


def _well_attended(curves: pd.DataFrame) -> pd.DataFrame:
    """The blocks that have at least half of their group's people."""
    most = curves.groupby(["measure", "group"], observed=True)["people"].transform("max")
    return curves[(2 * curves["people"] >= most) & (curves["people"] > 0)]


def _learning(found: Description) -> Iterator[str]:
    """How the task's customary measure moved, among people who reached both blocks."""
    name, measure = next(iter(found.tally.measures.items()))
    values = found.block_values[found.block_values["measure"] == name]
    each = values.pivot_table("value", "participant", "block")
    each = each.loc[:, 2 * each.count() >= len(each)]
    if each.shape[1] > 1:
        both = each.iloc[:, [0, -1]].dropna()
        change = statistics.difference(both.iloc[:, 1], both.iloc[:, 0])
        yield (
            f"{measure.title} changes by {_estimate(found, name, change, 'difference')} from block "
            f"{both.columns[0]} to block {both.columns[1]}, over everyone who reached both."
        )


def _clear(found: Description, table: pd.DataFrame, kind: str) -> Iterator[str]:
    tested = table.dropna(subset="p").sort_values("p", kind="stable")
    clear = tested[tested["p_holm"] < 0.05]
    if tested.empty:
        yield f"There are too few people, or they are too alike, to compare {kind}s."
    elif clear.empty:
        yield (
            f"No difference between {kind}s is clear, allowing for {len(tested):,} comparisons. "
            "Their intervals show how large one could still be."
        )
    else:
        strongest = " The strongest follow." if len(clear) > _MOST_LISTED else ""
        yield (
            f"Clear differences between {kind}s, allowing for the number tested: {len(clear):,} of "
            f"{len(tested):,}.{strongest}"
        )
    for _, row in clear.head(_MOST_LISTED).iterrows():
        one, other = row[kind], row["minus"]
        if kind == "session":
            where = f" of {row['group']}" if found.groups.columns else ""
            one, other = f"session {one}{where}", f"session {other}"
        yield (
            f"{found.tally.measures[row['measure']].title} is "
            f"{'higher' if row['difference'] > 0 else 'lower'} in {one} than in {other}: the "
            f"difference is {_estimate(found, row['measure'], row, 'difference')}."
        )


def findings(found: Description, made: Tables) -> Iterator[str]:
    yield _sample(found)
    yield from simulated_note(found.dataset)
    levels = made["groups"].groupby("measure", observed=True)
    yield " ".join(_level(found, str(measure), rows) for measure, rows in levels)
    yield from _learning(found)
    for name, kind in (("differences", "group"), ("changes", "session")):
        if name in made:
            yield from _clear(found, made[name], kind)


def _add_tests(report: "Report", table: pd.DataFrame, caption: str) -> None:
    caption += (
        " Each difference has its own 95% interval and p value. Its effect size is in SDs between "
        f"people. Holm's p allows for all {table['p'].count():,} comparisons, and a difference is "
        "called clear where that is below 0.05."
    )
    if table["in_both"].any():
        caption += " People who are in both are paired."
    else:
        table = table.drop(columns="in_both")
    if len(table) > _MOST_ROWS:
        caption += f" These are the {_MOST_ROWS} with the smallest p. The CSV file has them all."
        table = table.nsmallest(_MOST_ROWS, "p").sort_index()
    keys = list(table).index("minus") + 1
    report.table(table.rename(columns={"p_holm": "Holm's p"}), caption, keys)


def evidence(found: Description, report: "Report", made: Tables) -> None:
    from ils_experiments.workflows.describe import figures  # imports Matplotlib

    measures, size = found.tally.measures.values(), found.tally.block
    report.heading("Data and measures")
    report.text(" ".join(found.notes))
    meanings = pd.DataFrame([(m.name, m.meaning) for m in measures], columns=["measure", "meaning"])
    report.table(
        meanings, "A person's value is the mean over their trials where a measure applies."
    )

    report.heading("By group")
    figures.groups(report, found, made["groups"])
    caption = "Means over people, the SD between people, and the 95% interval of the mean."
    report.table(made["groups"], caption, keys=2)
    report.heading("By block")
    games = ", counted from the start of each game" if "game" in found.dataset.table else ""
    caption = (
        f"Means in blocks of {size:,} trials{games}. A block is shown if it has at least half of "
        "the group."
    )
    figures.lines(report, found, _well_attended(made["curves"]), "block", caption)

    if "differences" in made:
        report.heading("Differences between groups")
        figures.differences(report, found, made["differences"])
        _add_tests(report, made["differences"], "Each group's mean, less that of another.")
    if "changes" in made:
        report.heading("By session")
        figures.lines(report, found, made["sessions"], "session", "Means by session.")
        _add_tests(report, made["changes"], "Each later session's mean, less the first's.")

    titles = listed([measure.title[0].lower() + measure.title[1:] for measure in measures], "and")
    methods = (
        f"For each participant we computed {titles}, over all freely chosen trials and in blocks "
        f"of {size:,}. Means over participants have Student's 95% intervals."
    )
    if found.dataset.has_sessions:
        methods += " A participant's sessions were averaged first, except to compare sessions."
    if compared := "differences" in made or "changes" in made:
        methods += (
            " Means were compared by the t test of Derrick et al. (2017), which is Welch's test "
            "for different people and the paired test for the same people. The p values in each "
            "table were adjusted by the method of Holm (1979)."
        )
    report.methods(methods, _REFERENCES if compared else [])
