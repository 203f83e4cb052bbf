"""The comparison's figures."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import FixedLocator

from ils_experiments.evaluation.cases import Case
from ils_experiments.evaluation.wording import draw_blocks, in_sentence, mark_scale
from ils_experiments.output.figures import line_style, wrapped
from ils_experiments.output.report import Report
from ils_experiments.workflows.compare.lineup import KINDS, MODEL
from ils_experiments.workflows.compare.tables import Comparison

_GREY = "#777777"
_DISTANCES = (0, 0.1, 0.5, 1, 2, 3, 5, 10, 25, 100)
_LETTER, _LINE = 0.024, 0.048  # the room that a name takes, as shares of a panel


def _rows(comparison: Comparison, case: Case) -> pd.DataFrame:
    return pd.DataFrame(
        comparison.row(s) | {"kind": s.entry.kind} for s in comparison.by_case[case]
    )


def _dots(kind: str) -> dict[str, Any]:
    return line_style(KINDS.index(kind)) | {"linestyle": "none", "label": kind, "markersize": 5}


def _columns(count: int) -> int:
    return 2 if count == 4 else 3


def earnings_and_likeness(report: Report, comparison: Comparison, cases: list[Case]) -> None:
    caption = (
        "Earnings against human-likeness. Higher earns more, and further left is more like people. "
        "Where dots crowd, some names are left out: the tables below have every agent."
    )
    name, count = "earnings and likeness", len(cases)
    with report.panels(name, caption, count, _columns(count), 3.6) as panels:
        for axes, case in zip(panels, cases, strict=True):
            rows = _rows(comparison, case).dropna(subset=["human_distance", "optimum_share"])
            mark_scale(axes)
            for kind, own in rows.groupby("kind", sort=False):
                axes.plot(
                    own["human_distance"], own["optimum_share"], clip_on=False, **_dots(str(kind))
                )
            # Agents crowd near people, so the axis gives more room to small distances.
            axes.set_xscale("function", functions=(_signed_root, lambda x: x * np.abs(x)))
            axes.xaxis.set_major_locator(FixedLocator(_DISTANCES))
            axes.xaxis.set_major_formatter("{x:g}")
            axes.margins(0.12)
            axes.set(xlabel="distance from people (their SDs)", ylabel="optimum share")
            axes.set(title=wrapped(case.title, 40), xlim=(0, None))
            _name_dots(axes, rows)


def _signed_root(values: np.ndarray) -> np.ndarray:
    return np.asarray(np.sign(values) * np.sqrt(np.abs(values)))


def _name_dots(axes: Any, rows: pd.DataFrame) -> None:
    """Names go beside their dots where there is room, starting with the most telling."""
    axes.get_ylim()  # settles the limits
    dots = (axes.transScale + axes.transLimits).transform(
        rows[["human_distance", "optimum_share"]].to_numpy()
    )
    taken = [(x - 0.008, x + 0.008, y, 0.6 * _LINE) for x, y in dots]
    telling = (rows["kind"] != MODEL) | (rows["human_distance"] == rows["human_distance"].min())
    for index in np.lexsort([rows["human_distance"], ~telling]):
        (x, y), name = dots[index], rows["agent"].iloc[index]
        width = _LETTER * len(name)
        rises = (0, 1, -1, 2, -2, 3, -3) if telling.iloc[index] else (0, 1, -1)
        for rise, left in product(rises, (x + 0.03, x - 0.03 - width)):
            right, level = left + width, y + rise * _LINE
            crowded = any(a < right and left < b and abs(level - c) < gap for a, b, c, gap in taken)
            if not crowded and left > 0 and right < 1.05:
                side, end = ("left", left) if left > x else ("right", right)
                line = {
                    "arrowstyle": "-",
                    "lw": 0.4,
                    "color": _GREY,
                    "shrinkA": 0,
                    "shrinkB": 0,
                    "relpos": (left < x, 0.5),
                }
                axes.annotate(
                    name,
                    (x, y),
                    (end, level),
                    "axes fraction",
                    ha=side,
                    va="center",
                    size=8,
                    arrowprops=line if rise else None,
                )
                taken.append((left, right, level, _LINE * 0.99))
                break


def returns(report: Report, comparison: Comparison) -> None:
    cases = list(comparison.by_case)
    agents = comparison.agents
    caption = "Mean return with its 95% interval. An interval may be narrower than its dot."
    height = 0.9 + 0.17 * len(agents)
    with report.panels("returns", caption, len(cases), 5, height, sharey=True) as panels:
        for axes, case in zip(panels, cases, strict=True):
            for kind, own in _rows(comparison, case).groupby("kind", sort=False):
                places, style = [agents.index(name) for name in own["agent"]], _dots(str(kind))
                axes.hlines(places, own["ci_low"], own["ci_high"], color=style["color"])
                axes.plot(own["mean_return"], places, **style)
            axes.set(title=wrapped(case.title), xlabel="return", ylim=(len(agents) - 0.5, -0.5))
            axes.set_yticks(range(len(agents)), [wrapped(name, 40) for name in agents])
            axes.grid(axis="y", linewidth=0.3)
        panels[0].set_ylabel("agent")


def by_block(report: Report, comparison: Comparison, cases: list[Case]) -> None:
    """A panel for each agent, with a line for each of these cases, which share a first measure."""
    measure = cases[0].task.measures[0]
    by_agent: dict[str, dict[int, np.ndarray]] = {}
    for index, case in enumerate(cases):
        for standing in comparison.by_case[case]:
            blocks = np.mean([outcome.by_block for outcome in standing.outcomes], axis=0)
            by_agent.setdefault(standing.entry.name, {})[index] = blocks
    caption = (
        f"{measure.title} by block of trials. {measure.meaning} Bands hold the middle 80% of "
        "episodes. Thin level lines are people's means over the whole game, where they are known."
    )
    with report.panels(measure.title, caption, len(by_agent), 5, 1.6, sharey=True) as panels:
        for axes, (agent, lines) in zip(panels, by_agent.items(), strict=True):
            for index, blocks in lines.items():
                draw_blocks(axes, blocks, index, cases[index].title)
                people = comparison.people[cases[index]]
                if people and measure.name in people.figures.index:
                    label = f"people, {cases[index].title}: {people.mean_text(measure.name)}"
                    style = line_style(index) | {"marker": "none", "linewidth": 0.7, "label": label}
                    for level in people.figures[["low", "high"]].T[measure.name]:
                        axes.axhline(level, **style)
            low, high = measure.limits
            room = 0.04 * (high - low)
            axes.set(title=wrapped(agent), ylim=(low - room, high + room), xlabel="block")
        for axes in panels[::5]:
            axes.set_ylabel(wrapped(in_sentence(measure.title), 18))


def experience(report: Report, comparison: Comparison, table: pd.DataFrame) -> None:
    cases = list(comparison.by_case)
    trained = table[table["trained_episodes"] > 0]
    agents = list(trained["agent"].unique())
    caption = "Optimum share by episodes of training, with 95% intervals."
    with report.panels("experience", caption, len(cases), _columns(len(cases))) as panels:
        for axes, case in zip(panels, cases, strict=True):
            mark_scale(axes)
            for agent, rows in trained[trained["task"] == case.label].groupby("agent", sort=False):
                style, episodes = line_style(agents.index(agent)), rows["trained_episodes"]
                axes.plot(episodes, rows["optimum_share"], label=agent, **style)
                band = rows["optimum_share_low"], rows["optimum_share_high"]
                axes.fill_between(episodes, *band, color=style["color"], alpha=0.2, lw=0)
            models = _rows(comparison, case).dropna(subset="optimum_share")
            models = models[models["kind"] == MODEL]
            if len(models):
                style = {"color": _GREY, "marker": "_", "s": 120, "label": "simulated people"}
                axes.scatter(np.ones(len(models)), models["optimum_share"], **style)
                best = models.nlargest(1, "optimum_share").iloc[0]
                name, share = best["agent"], best["optimum_share"]
                axes.annotate(name, (1, share), (8, 2), textcoords="offset points", color=_GREY)
            axes.set(title=wrapped(case.title, 40), xscale="log")
            axes.set(xlabel="episodes of training", ylabel="optimum share")
            axes.xaxis.set_major_formatter("{x:,.0f}")
            axes.xaxis.set_minor_formatter("")
