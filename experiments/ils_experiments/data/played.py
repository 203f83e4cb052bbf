"""The task as each person played it, and the scale of their outcomes, both taken from the data."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ils_experiments.data.dataset import Dataset, Setup
from ils_gym import InputError, Task, checks
from ils_gym.played import Explanation, Found, explain, in_units
from ils_gym.played.findings import largest, middle

_INFO = ("income", "investment", "share", "best_action")  # what explanations use, if it is there
_MOST_PADDING = 8  # cells for each trial, when games of different lengths are put side by side
_FAR_APART = 20  # with no task, outcomes that are all so many times others' are in another unit
_ASK = "Pass --task-set outcome_scale=NUMBER, the amount that models should count as 1."


@dataclass(frozen=True)
class Played:
    """Amounts are in the data's unit. Lists and arrays have an item for each row of `people`."""

    outcome_scale: float
    initial_expectancy: float
    tasks: list[Task | None]  # one object for all who played the same, for as many trials
    reasons: list[str]  # why a task is None, or else ""
    measured_by: list[Task | None]  # the task, or failing that one whose measures hold
    max_total: np.ndarray  # the most that a game could pay, or NaN where it can lose
    scale_sentence: str
    task_sentences: list[str]


@dataclass(frozen=True)
class _Part:
    """People with one task and settings, and what explains their games."""

    setup: Setup
    task: Task | None
    player: np.ndarray  # each game's row of `people`
    explanation: Explanation


def as_played(dataset: Dataset, *, need_scale: bool = True) -> Played:
    """Raises an `InputError` that asks for the scale, if it is needed and cannot be told."""
    if dataset.table["game_trial"].max() > checks.MAX_TRIALS:
        row = dataset.table.iloc[int(dataset.table["game_trial"].argmax())]
        raise InputError(
            f"{row['file']}, line {row['line']}: that would be trial {row['game_trial']:,} of its "
            f"game, and a game has at most {checks.MAX_TRIALS:,}. Correct the trial number."
        )
    lengths = dataset.table.groupby("person")["game_trial"].max()
    lengths = lengths.reindex(range(len(dataset.people)), fill_value=1)
    parts = [part for setup in dataset.setups() for part in _parts(dataset, setup, lengths)]
    try:
        scale, sentence = _scale(dataset, parts)
    except InputError:
        if need_scale:
            raise
        scale, sentence = 1.0, "The scale of the outcomes could not be told."

    found = [Found(None, "they have no trials")] * len(lengths)
    for part in parts:
        for person, own in _by_person(part, scale, lengths.to_numpy()):
            found[person] = own
    return Played(
        scale,
        _shared(parts, "initial_expectancy", need_scale),
        [own.task for own in found],
        ["" if own.task else own.words for own in found],
        [own.task or own.measured_by for own in found],
        _max_totals(dataset, parts, found, lengths.to_numpy()),
        sentence,
        _sentences(found),
    )


def _has_outcomes(dataset: Dataset) -> bool:
    return dataset.net_only or {"win", "loss"} <= set(dataset.table)


def _parts(dataset: Dataset, setup: Setup, lengths: "pd.Series[int]") -> Iterator[_Part]:
    task, rows = setup.task(), setup.rows
    batches = [rows]
    if lengths[rows].max() > _MOST_PADDING * lengths[rows].mean():
        kind = np.log(lengths[rows].to_numpy()) // np.log(_MOST_PADDING)
        batches = [rows[kind == one] for one in np.unique(kind)]
    for batch in batches if task else [rows]:
        trials = np.flatnonzero(dataset.table["person"].isin(batch))
        if not len(trials):
            continue
        if task is None:
            yield _Part(setup, None, batch, _without_task(dataset, batch))
            continue
        player, games = _side_by_side(dataset, trials)
        yield _Part(setup, task, player, _explained(task, games))


def _explained(task: Task, games: dict[str, np.ndarray]) -> Explanation:
    count = games["action"].shape[1]
    unknown = np.full(count, np.nan)
    if task.varying:
        found = Found(None, "the task's keywords differed from game to game", task)
        return Explanation(*_unit_of_varying(task, games), [found] * count, unknown)
    if "win" in games or task.invests:  # an income alone shows the unit
        return explain(task, games)
    found = Found(None, "the data has no outcomes", task)
    return Explanation(np.nan, "there are none", [found] * count, unknown)


def _unit_of_varying(task: Task, games: dict[str, np.ndarray]) -> tuple[float, str]:
    """The task's own amounts are the standard here, since no one game is known."""
    lowest, highest = task.at_end(min), task.at_end(max)
    explanation = _explained(highest, games)
    least = lowest.observation_scales["win"] / highest.observation_scales["win"]
    if np.isnan(explanation.unit):
        return np.nan, explanation.why
    if min(least, 1) / 1.2 <= explanation.times_named <= max(least, 1) * 1.2:
        return 1, "that is the task's own"
    if least == 1:
        return explanation.times_named, "that makes them the amounts that the task pays"
    return np.nan, "they are outside the range of amounts that the task pays"


def _side_by_side(dataset: Dataset, trials: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Each game's player, and arrays of (trials, games)."""
    table = dataset.table.iloc[trials]
    game = table.groupby([name for name in ("person", "game") if name in table]).ngroup().to_numpy()
    place = table["game_trial"].to_numpy() - 1
    columns = {name: dataset.table[name].to_numpy(float) for name in _INFO if name in table}
    if _has_outcomes(dataset):
        columns |= {"win": dataset.wins, "loss": dataset.losses}
    if dataset.net_only:
        columns["net"] = dataset.table["net"].to_numpy(float)
    if (payoffs := dataset.payoffs) is not None:
        columns["payoffs"] = payoffs

    shape = (place.max() + 1, game.max() + 1)
    games = {"action": np.full(shape, -1)}
    games["action"][place, game] = table["action"]
    for name, values in columns.items():
        games[name] = np.full(shape + values.shape[1:], np.nan)
        games[name][place, game] = values[trials]
    player = np.zeros(shape[1], int)
    player[game] = table["person"]
    return player, games


def _without_task(dataset: Dataset, rows: np.ndarray) -> Explanation:
    unit, why = np.nan, "nothing was ever won or lost"
    if _has_outcomes(dataset) and dataset.wins.any():
        unit, why = dataset.wins.max(), "that is the largest win"
    elif _has_outcomes(dataset) and dataset.losses.any():
        unit, why = dataset.losses.max(), "that is the largest loss"
    units = unit * _rough_factors(dataset)[rows] if unit > 0 else np.full(len(rows), np.nan)
    return Explanation(float(unit), why, [Found(None, "no task was named")] * len(rows), units)


def _rough_factors(dataset: Dataset) -> np.ndarray:
    """For each person 1, unless their usual and their largest outcome are both far from others'."""
    amounts = pd.Series(np.abs(dataset.wins - dataset.losses)).replace(0, np.nan)
    sizes = amounts.groupby(dataset.table["person"].to_numpy()).agg(["median", "max"])
    sizes = sizes.reindex(range(len(dataset.people)))
    usual, top = (size / middle(size) for size in sizes.to_numpy().T)
    far = (np.minimum(usual, top) > _FAR_APART) | (np.maximum(usual, top) < 1 / _FAR_APART)
    return np.where(far, top, 1)


def _shared(parts: list[_Part], keyword: str, strict: bool) -> float:
    """A setting for models, which must be the same for everyone."""
    values: list[Any] = [
        getattr(part.task, keyword) if part.task else part.setup.settings.get(keyword, 0)
        for part in parts
    ]
    for value in values:
        checks.check_number(keyword, value, -checks.MAX_AMOUNT, checks.MAX_AMOUNT)
    if strict and len(set(values)) > 1:
        raise InputError(
            f"People's tasks differ in {keyword}: {', '.join(map(str, sorted(set(values))))}. "
            f"Choose one for all with --task-set {keyword}=NUMBER."
        )
    return float(values[0])


def _scale(dataset: Dataset, parts: list[_Part]) -> tuple[float, str]:
    if any("outcome_scale" in part.setup.settings for part in parts):
        scale, why = _shared(parts, "outcome_scale", strict=True), "outcome_scale was set to that"
        checks.as_amount("outcome_scale", scale)
    else:
        for part in parts:
            _require_one_unit(dataset, part)
        scales = [_own_scale(dataset, part) for part in parts]
        scale, why = max(zip(parts, scales, strict=True), key=lambda x: len(x[0].player))[1]
        # Arms that were given different amounts on purpose are still in one currency.
        if not all(part.explanation.times_named == 1 for part in parts):
            low, high = min(scales)[0], max(scales)[0]
            if high >= 2 * low:
                raise InputError(
                    f"The outcomes seem to be in different units: some call for a scale of "
                    f"{low:,.7g}, and others for {high:,.7g}. Convert them to one unit. If the "
                    f"stakes really differed: {_ASK}"
                )
    if scale == 1:
        return scale, f"Models saw wins and losses as they are (outcome scale 1), because {why}."
    return scale, f"Models saw wins and losses divided by {scale:,.7g}, because {why}."


def _own_scale(dataset: Dataset, part: _Part) -> tuple[float, str]:
    unit, why = part.explanation.unit, part.explanation.why
    usual = part.task.outcome_scale if part.task else 1.0
    if part.task and dataset.simulated[part.player].all() and part.explanation.named_unit != 1:
        unit = part.explanation.times_named
        why = "that is the scale that these people were simulated with, in the data's unit"
    if not checks.MIN_AMOUNT <= unit * usual <= checks.MAX_AMOUNT:
        reason = why if np.isnan(unit) else f"it would be {unit * usual:g}"
        raise InputError(f"The scale of the outcomes cannot be told: {reason}. {_ASK}")
    return float(f"{unit * usual:.12g}"), why


def _require_one_unit(dataset: Dataset, part: _Part) -> None:
    by_person = pd.Series(part.explanation.units).groupby(part.player).median().dropna()
    usual = middle(by_person.to_numpy())
    odd = by_person[(by_person >= 2 * usual) | (by_person <= usual / 2)]
    if len(odd):
        ids = dataset.people["participant"]
        typical = by_person.index[by_person == usual][0]
        raise InputError(
            f"The outcomes seem to be in different units: those of {ids[odd.index[0]]!r} are "
            f"{odd.iloc[0] / usual:,.3g} times those of {ids[typical]!r}. Convert them to one "
            f"unit. If the stakes really differed: {_ASK}"
        )


def _by_person(part: _Part, scale: float, lengths: np.ndarray) -> Iterator[tuple[int, Found]]:
    """Each person's task, in the data's unit and at their length."""
    unit = part.explanation.unit if part.explanation.unit > 0 else 1.0
    made: dict[tuple[int, int], Task] = {}

    def sized(task: Task, trials: int) -> Task:
        key = id(task), trials if task.length_keyword else 0
        if key not in made:
            settings = {"outcome_scale": scale}
            if part.task:
                settings["initial_expectancy"] = part.task.initial_expectancy
            made[key] = in_units(task.changed(**settings), unit)
        made[key] = made[key].lasting(trials)
        return made[key]

    games: dict[int, list[Found]] = {}
    for person, found in zip(part.player.tolist(), part.explanation.found, strict=True):
        games.setdefault(person, []).append(found)
    for person, own in games.items():
        task, words, stand_in = next((found for found in own if not found.task), own[0])
        if task and any(other.task is not task for other in own):
            task, words, stand_in = None, "their games had different payoffs", None
        try:
            trials = int(lengths[person])
            yield (
                person,
                Found(task and sized(task, trials), words, stand_in and sized(stand_in, trials)),
            )
        except InputError as too_long:
            yield person, Found(None, str(too_long).rstrip("."), task or stand_in)


def _max_totals(
    dataset: Dataset, parts: list[_Part], found: list[Found], lengths: np.ndarray
) -> np.ndarray:
    totals = np.full(len(found), np.nan)
    if not _has_outcomes(dataset):
        return totals
    person, net = dataset.table["person"].to_numpy(), dataset.wins - dataset.losses
    for part in parts:
        theirs = net[np.isin(person, part.player)]
        if theirs.min() >= 0:  # where the task is not known, the largest win on record stands in
            totals[part.player] = lengths[part.player] * np.nan_to_num(largest(theirs))
    for row, (task, _, _) in enumerate(found):
        if task and task.max_total is not None:
            totals[row] = task.max_total * (lengths[row] / task.horizon)
        elif task and task.can_lose:
            totals[row] = np.nan
    return totals


def _sentences(found: list[Found]) -> list[str]:
    sentences = []
    for (known, words), count in Counter(
        (bool(own.task), own.words) for own in found
    ).most_common():
        who = "Everyone" if count == len(found) else f"{count:,} of the {len(found):,} people"
        if known:
            sentences.append(f"{who} played {words}.")
        elif count == len(found):
            sentences.append(f"Nobody's game can be played again: {words}.")
        else:
            sentences.append(f"The games of {who} cannot be played again: {words}.")
    return sentences
