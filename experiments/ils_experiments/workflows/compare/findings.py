"""The sentences that a comparison opens with."""

import numpy as np

from ils_agents import zoo
from ils_agents.catalogue import MIMIC
from ils_experiments.evaluation.cases import Case
from ils_experiments.evaluation.people import known_for
from ils_experiments.evaluation.scoring import margin
from ils_experiments.evaluation.wording import in_sentence, number
from ils_experiments.output.result import Tables
from ils_experiments.workflows.compare.tables import Comparison, Standing
from ils_gym.words import listed

_MISSED_BY = 0.15  # of people's SD


def sentences(comparison: Comparison, tables: Tables) -> list[str]:
    meanings: dict[str, list[str]] = {}
    for case in comparison.by_case:
        meanings.setdefault(case.task.return_meaning, []).append(case.title)
    returns = [f"In {listed(titles, 'and')}, a return is {x}." for x, titles in meanings.items()]
    if len(meanings) == 1:
        returns = [f"A return is {meaning}." for meaning in meanings]
    found = []
    for case in comparison.by_case:
        parts = [
            _earnings(comparison, case),
            _likeness(comparison, case),
            _missed_calibrations(comparison, case),
            _predictions(tables, case),
        ]
        found.append(f"{case.title}: {' '.join(filter(None, parts))}")
    return [
        *found,
        f"{' '.join(returns)} An optimum share is 0 for random choice and 1 for the "
        "best policy known. A distance from people is in their own standard deviations.",
    ]


def _earnings(comparison: Comparison, case: Case) -> str:
    everyone = comparison.by_case[case]
    rivals = [s for s in everyone if s.entry.name not in (zoo.BEST_FIXED, zoo.OPTIMAL)] or everyone
    best = max(rivals, key=lambda standing: standing.returns.mean())
    row, first = comparison.row(best), case.task.measures[0]
    figures = [f"mean return {number(row['mean_return'])}"]
    if not np.isnan(row["optimum_share"]):
        figures.append(f"optimum share {number(row['optimum_share'])}")
    figures.append(f"mean {in_sentence(first.title)} {number(best.means[first.name])}")
    if len(rivals) == 1:
        sentence = f"{best.entry.name} has {listed(figures, 'and')}."
    else:
        close = [s.entry.name for s in rivals if s is not best and not _clearly_ahead(best, s)]
        close = [f"{len(close)} others"] if len(close) > 3 else close
        tie = f", though not clearly more than {listed(close, 'or')}" if close else ""
        sentence = f"{best.entry.name} earns most ({', '.join(figures)}){tie}."
    if row["optimum_share_low"] > 1.001 and not comparison.optima[case].exact:
        sentence += " That beats optimal, which here is only the best policy that a search found."
    return sentence


def _clearly_ahead(one: Standing, other: Standing) -> bool:
    """On the same episodes, allowing for each one's training seeds."""
    ahead = one.returns - other.returns.mean(axis=0)
    behind = other.returns - one.returns.mean(axis=0)
    return bool(ahead.mean() > max(margin(ahead), margin(behind)) + 1e-12)


def _likeness(comparison: Comparison, case: Case) -> str:
    people = comparison.people[case]
    if people is None:
        return "There are no people to compare with on this task, as it is set."
    distances = [comparison.row(s)["human_distance"] for s in comparison.by_case[case]]
    if np.isnan(distances).all():
        return f"There is no distance from {people.who}, since they do not vary."
    nearest = comparison.by_case[case][int(np.nanargmin(distances))]
    first = next(measure for measure in case.task.measures if measure.name in people.figures.index)
    advantage = ""
    if nearest.entry.calibrated and people.reference:
        advantage = " It was calibrated to that figure."
    elif nearest.entry.name == MIMIC and people.reference:
        advantage = " It is a simulated player that was trained on them."
    verb = "is nearest to" if len(distances) > 1 else "is set beside"
    return (
        f"{nearest.entry.name} {verb} {people.who} (distance {np.nanmin(distances):.2f}, mean "
        f"{in_sentence(first.title)} {number(nearest.means[first.name])} against their "
        f"{people.mean_text(first.name)}).{advantage}"
    )


def missed(standing: Standing) -> tuple[float, float] | None:
    """What a calibrated model reaches and what people did, if those are not close."""
    people = known_for(standing.case.task) if standing.entry.calibrated else None
    if people is None or people.distance(standing.means) < _MISSED_BY:
        return None
    return standing.means[people.figures.index[0]], people.figures["low"].iloc[0]


def _missed_calibrations(comparison: Comparison, case: Case) -> str:
    misses = {s.entry.name: miss for s in comparison.by_case[case] if (miss := missed(s))}
    if not misses:
        return ""
    reached = [f"{name} ({number(own)})" for name, (own, _) in misses.items()]
    target = number(next(iter(misses.values()))[1])
    return f"Calibration missed people's mean of {target} for {listed(reached, 'and')}."


def _predictions(tables: Tables, case: Case) -> str:
    if "choices" not in tables or case.label not in set(tables["choices"]["task"]):
        return ""
    rows = tables["choices"][tables["choices"]["task"] == case.label]
    best = rows.iloc[int(rows["nll"].argmin())]
    if best["nll"] > best["chance_nll"] - 5e-4:
        return "No agent predicts their choices better than guessing."
    return (
        f"{best['agent']} predicts their choices{' best' * (len(rows) > 1)}, with a loss of "
        f"{best['nll']:.3f} nats a choice where guessing has {best['chance_nll']:.3f}."
    )
