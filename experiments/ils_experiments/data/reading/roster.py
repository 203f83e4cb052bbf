"""Sorting every sheet's trials into people, sessions and games."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NoReturn
from unicodedata import normalize

import numpy as np
import pandas as pd

from ils_experiments.data.notation import label_key
from ils_experiments.data.reading import limits
from ils_experiments.data.reading.notes import Notes
from ils_experiments.data.reading.parts import SPARE, Part
from ils_experiments.data.reading.request import Request
from ils_experiments.data.reading.sheets import Sheet, first_rows, number_groups
from ils_gym import InputError
from ils_gym.checks import MAX_COPIES, MAX_TRIALS

_EARLY = r"(pre|base|before|test).*"


@dataclass
class Roster:
    """Every trial, answered or missed, by person and then in the order played."""

    labels: Sheet  # as a part's
    # As a part's numbers, with `person`, and `answer`: the place among all parts' answers.
    rows: pd.DataFrame

    def take(self, rows: np.ndarray) -> "Roster":
        keeps_all = rows.all() if rows.dtype == bool else (rows[1:] > rows[:-1]).all()
        if keeps_all and len(rows) == len(self.rows):
            return self
        return Roster(self.labels.take(rows), self.rows.iloc[rows].reset_index(drop=True))

    def __getitem__(self, name: str) -> np.ndarray:
        return self.rows[name].to_numpy()

    def has(self, column: str) -> bool:
        return column in self.labels.cells


def _repeats(roster: Roster, who: np.ndarray, *keys: np.ndarray) -> np.ndarray:
    """The rows whose trial number has come before, with the same keys."""
    groups = number_groups(who, *keys) if keys else who
    trials = groups << 32 | roster["trial"].astype(np.int64)
    return (
        np.zeros(len(trials), bool)
        if (trials[1:] > trials[:-1]).all()
        else pd.Index(trials).duplicated()
    )


def _rank(labels: Sheet, column: str, within: np.ndarray) -> np.ndarray:
    """For sorting: each label's number if all have one, or else when it first occurs."""
    if column not in labels.cells:
        return np.zeros(len(labels))
    matches = [re.fullmatch(r"\D*(\d{1,9})(\.0)?", text) for text in labels.texts(column)]
    numbers = [int(match[1]) for match in matches if match]
    if len(set(numbers)) == len(matches):
        return np.asarray(np.array(numbers)[labels.codes(column)])
    seen = number_groups(within, labels.codes(column))
    return np.asarray(seen - len(labels) * labels.matches(column, _EARLY))


def _with_distinct_ids(roster: Roster, notes: Notes) -> Sheet:
    """Where ids start again in each sample, its name goes in front of them."""
    # An accented letter can be stored in two ways.
    labels = roster.labels.respelled("participant", partial(normalize, "NFC"))
    for column in ("sample", "session", "condition", "block", "game"):
        labels = labels.respelled(column, label_key)
    ids, column = labels.codes("participant"), "sample"
    if not roster.has(column):  # sets of people who played games of different lengths
        column = SPARE + "n_trials"
        if not roster.has(column) or any(map(roster.has, ("session", "game", "block"))):
            return labels
        games = number_groups(ids, labels.codes(column), labels.file)
        with np.errstate(divide="ignore"):
            played = np.bincount(games) / labels.parse(column)[first_rows(games)]
        if not (played <= 1).all() or np.median(played) <= 0.5:
            return labels
    if number_groups(ids, labels.codes(column)).max() == ids.max():
        return labels
    named = labels.cells[column].array + "/" + labels.cells["participant"].array
    notes.closing.append(
        f"Ids start again in each {column.removeprefix(SPARE)}, so they are now like {named[0]!r}."
    )
    return labels.assign({"participant": named})


def _without_copies(roster: Roster, person: np.ndarray, answers: pd.DataFrame) -> np.ndarray:
    """The rows to keep, where all of someone's trials in one file are also in an earlier one."""
    outcomes = answers.filter(["action", "win", "loss", "net", "investment"]).round(6)
    content = pd.util.hash_pandas_object(outcomes, index=False).to_numpy()[roster["answer"]]
    content = pd.factorize(content * roster["answered"])[0]
    places = map(roster.labels.codes, ("condition", "block", "game"))
    again = _repeats(roster, person, content, *places)
    own = number_groups(person, roster.labels.file)
    return np.asarray(np.bincount(own, ~again)[own] > 0)


def _refuse_repeat(
    roster: Roster, person: np.ndarray, again: np.ndarray, has_ids: bool
) -> NoReturn:
    """Names the column that tells the first repeated trial from its twin, if there is one."""
    row = int(again.argmax())
    trial, who = int(roster["trial"][row]), roster.labels.cells["participant"].iloc[row]
    own = roster.take(person == person[row])
    first = own.labels.where(int((own["trial"] == trial).argmax()))
    problem = (
        f"{roster.labels.where(row)}: participant {who!r} has trial {trial} twice (also {first})."
    )
    places = [own.labels.codes(column) for column in ("block", "game")]
    columns = {c.removeprefix(SPARE): own.labels.codes(c) for c in own.labels.columns if SPARE in c}
    for name, texts in own.labels.names_of_files.items():
        columns.setdefault(name, pd.factorize(np.array(texts)[own.labels.file])[0])
    sizes = {
        c: codes.max() + 1
        for c, codes in columns.items()
        if not _repeats(own, codes, *places).any()
    }
    name = min(sizes, key=sizes.__getitem__, default="")
    if not name or sizes[name] > len(own.rows) / 2:
        raise InputError(
            f"{problem} If one row is a mistake, delete it. Otherwise give each person their own "
            "id, or add a column `session` for sittings or `game` for games."
        )
    people = "sample" if has_ids or name in own.labels.names_of_files else "participant"
    raise InputError(
        f'{problem} The column {name!r} tells them apart. Pass --column {people}="{name}" if these '
        f'are different people, --column session="{name}" if one person came again, --column '
        f'game="{name}" if learning starts afresh, or --column block="{name}" if it carries over.'
    )


def _stretches(
    roster: Roster, person: np.ndarray, parts: Sequence[Part], request: Request
) -> list[str]:
    """The columns in each of whose values trial numbers start again."""
    labels = roster.labels
    for columns in (["block"], ["game"], ["block", "game"]):
        if not (again := _repeats(roster, person, *map(labels.codes, columns))).any():
            break
    else:
        _refuse_repeat(roster, person, again, any("participant" in p.roles for p in parts))
    games = number_groups(person, labels.codes("game"))
    spans_blocks = (
        "block" in columns and number_groups(games, labels.codes("block")).max() > games.max()
    )
    task = request.task
    are_pauses = task and task.blocks_are_pauses and roster["trial"].max() < task.horizon - 1
    if spans_blocks and not are_pauses and "block" not in request.chosen:
        roles = next(part.roles for part in parts if "block" in part.roles)
        game = ",".join(roles[role] for role in ("block", "game") if role in roles)
        raise InputError(
            f"{labels.where(int(_repeats(roster, person).argmax()))}: trial numbers start again in "
            f"each {roles['block']!r}. If learning starts afresh in each, pass "
            f'--column game="{game}". If it carries over, pass --column block="{roles["block"]}".'
        )
    return columns


def _run_through(
    trial: np.ndarray, goes_on: np.ndarray, step: np.ndarray, group: np.ndarray
) -> np.ndarray:
    """Numbers that grow as `trial` does where a row `goes_on`, and by `step` elsewhere."""
    steps = np.where(goes_on, np.diff(trial, prepend=0), step)
    return pd.Series(steps).groupby(group, sort=False).cumsum().to_numpy()


def _same_as_above(*keys: np.ndarray) -> np.ndarray:
    return np.asarray(np.all([np.diff(key, prepend=-1) == 0 for key in keys], axis=0))


def _renumber(roster: Roster, stretches: list[str], restarts: np.ndarray, notes: Notes) -> None:
    """Trials count from 1 through each session, and `game_trial` from 1 in each game."""
    labels, person, trial = roster.labels, roster["person"], roster["trial"].astype(np.int64)
    starts = first_rows(person)
    if (from_zero := np.minimum.reduceat(trial, starts) == 0).any():
        trial = trial + from_zero[person]
        notes.closing.append("Trials that count from 0 now count from 1.")
    given = trial
    if restarts.any():
        goes_on = _same_as_above(person, *(labels.codes(c) * restarts for c in stretches))
        trial = _run_through(trial, goes_on, trial, person)
        notes.closing.append(
            f"Trials count afresh in each {stretches[-1]}, so they now run through."
        )
    if roster.has("session"):  # numbers may run on from the session before
        before = np.append(0, trial[starts[1:] - 1])
        runs_on = _same_as_above(labels.codes("participant")[starts]) & (trial[starts] > before)
        trial = trial - (before * runs_on)[person]
    place = trial
    if roster.has("game"):
        game = number_groups(person, labels.codes("game"))
        in_one_stretch = np.bincount(game, ~_same_as_above(game))[game] == 1
        # Between interleaved games, nothing says whose trial a gap was.
        first = np.where(restarts & (stretches == ["game"]), given, 1)
        first[starts] = np.where(in_one_stretch[starts], trial[starts], 1)
        place = _run_through(trial, _same_as_above(game) & in_one_stretch, first, game)
    recorded = roster["game_trial"]
    roster.rows["game_trial"] = np.where(recorded >= 1, recorded, place).astype(np.int64)
    roster.rows["trial"] = trial


def sort_into_people(
    parts: Sequence[Part], answers: pd.DataFrame, request: Request, notes: Notes
) -> Roster:
    rows = pd.concat([part.numbers for part in parts], ignore_index=True)
    rows["answer"] = rows["answered"].cumsum() - 1
    roster = Roster(Sheet.stack([part.labels for part in parts]), rows)
    labels = roster.labels = _with_distinct_ids(roster, notes)
    ids = labels.codes("participant")
    if roster.has("session"):
        named = labels.typed("session")
        labels.refuse(~named & np.isin(ids, ids[named]), "session", "Give every trial's session.")
    if roster.has("game") and not (named := labels.filled("game") | roster["answered"]).all():
        above = np.maximum.accumulate(np.arange(len(named)) * named)  # a missed trial may lack it
        labels = roster.labels = labels.assign({"game": labels.cells["game"].array.take(above)})
    person = number_groups(ids, labels.codes("session"), roster["setup"])
    if rows["trial"].hasnans:
        in_order = rows.groupby(number_groups(person, labels.file), sort=False).cumcount() + 1
        rows["trial"] = rows["trial"].fillna(in_order)

    again = _repeats(roster, person)
    if again.any() and len(labels.files) > 1:
        kept = _without_copies(roster, person, answers)
        notes.skip(labels, ~kept, "also in another file")
        roster, person = roster.take(kept), number_groups(person[kept])
        labels, again = roster.labels, _repeats(roster, person)
    if again.any() and roster.has("condition"):  # an id may have played once in each
        # Blocks that the user names, and games, explain a fresh start before conditions do.
        block = labels.codes("block") * ("block" in request.chosen)
        split = np.isin(person, person[_repeats(roster, person, block, labels.codes("game"))])
        person = number_groups(person, labels.codes("condition") * split)
        again = _repeats(roster, person)
    stretches = _stretches(roster, person, parts, request) if again.any() else []
    restarts = np.isin(person, person[again])

    if roster.has("session"):
        starts, ids = first_rows(person), labels.codes("participant")
        person = np.lexsort([_rank(labels, "session", ids)[starts], ids[starts]]).argsort()[person]
    ranks = [_rank(labels, column, person) * restarts for column in stretches[::-1]]
    trials = person << 32 | roster["trial"].astype(np.int64)
    order = np.lexsort([trials, *ranks, person]) if ranks else np.argsort(trials, kind="stable")
    roster.rows["person"] = person
    roster = roster.take(order)
    sizes = np.bincount(person)
    limits.check_size("The data", len(sizes), MAX_COPIES, "people")
    longest = roster.labels.cells["participant"].iloc[sizes[: sizes.argmax()].sum()]
    limits.check_size(f"Participant {longest!r}", sizes.max(), MAX_TRIALS, "trials")
    _renumber(roster, stretches, restarts[order], notes)
    return roster
