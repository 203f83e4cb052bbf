"""What a simulation's summary and report say."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ils_experiments.evaluation.cases import Case
from ils_experiments.evaluation.scoring import MEASURED_TRIALS, Outcome
from ils_experiments.evaluation.wording import draw_blocks, in_sentence, number
from ils_experiments.output.result import Tables

if TYPE_CHECKING:
    from ils_experiments.output.report import Report


class Played(NamedTuple):
    case: Case
    agent: str
    origin: str  # of a player who is made from real people, or else empty
    outcome: Outcome


def findings(played: Played, tables: Tables) -> list[str]:
    task, returns = played.case.task, played.outcome.returns
    first, measured = task.measures[0], MEASURED_TRIALS // task.horizon
    mean = number(played.outcome.means[first.name])
    among = f" among the first {measured:,}" if measured < len(returns) else ""
    return [
        f"{played.agent} played {played.case.title} as {len(returns):,} simulated participants, "
        f"for {task.horizon:,} trials each. Nobody real played."
        + (f" They are {played.origin}." if played.origin else ""),
        f"Their mean return is {number(returns.mean())}, which is {task.return_meaning}.",
        f"Their mean {in_sentence(first.title)}{among} is {mean}.",
    ]


def evidence(played: Played, report: "Report", tables: Tables) -> None:
    task = played.case.task
    first = task.measures[0]
    caption = (
        f"{first.title} by block. {first.meaning} The line is the mean, and the band holds the "
        "middle 80% of the simulated participants. On the right are their returns."
    )
    with report.panels("behaviour", caption, 2) as (blocks, returns):
        draw_blocks(blocks, played.outcome.by_block, 0)
        blocks.set(xlabel="block", ylabel=in_sentence(first.title))
        counts, edges = np.histogram(played.outcome.returns.astype(np.float32).astype(float), 30)
        returns.stairs(counts, edges, fill=True)
        returns.set(xlabel="return", ylabel="simulated participants")
    report.table(tables["trials"].head(5), "The first trials.", keys=2)
    report.methods(
        f"We simulated {len(played.outcome.returns):,} participants in ils-gym. Each played one "
        f"episode of {played.case.label}, of {task.horizon:,} trials, with actions sampled from "
        f"the agent {played.agent}. The settings and the seed are in the record of this run.",
        [],
    )
