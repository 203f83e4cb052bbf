"""Sorting the one table of all files' trials into people, sessions and games."""

import re
from functools import partial
from typing import NoReturn
from unicodedata import normalize

import numpy as np
import pandas as pd

from ils_experiments.data.notation import label_key
from ils_experiments.data.reading import limits
from ils_experiments.data.reading.notes import Notes
from ils_experiments.data.reading.parts import SPARE
from ils_experiments.data.reading.request import Request
from ils_experiments.data.reading.sheets import Sheet, first_rows
from ils_gym import InputError
from ils_gym.checks import MAX_COPIES, MAX_TRIALS

_EARLY = r"(pre|base|before|test).*"


def _repeats(trials: Sheet, *keys: str | np.ndarray) -> np.ndarray:
    """The rows whose person has had their trial number before, with the same keys."""
    groups = trials.groups(trials["person"], *keys) if keys else trials["person"]
    numbers = groups << 32 | trials["trial"]
    in_order = (numbers[1:] > numbers[:-1]).all()
    return np.zeros(len(trials), bool) if in_order else pd.Index(numbers).duplicated()


def _rank(trials: Sheet, column: str, within: np.ndarray) -> np.ndarray:
    """For sorting: each label's number if all have one, or else when it first occurs."""
    matches = [re.fullmatch(r"\D*(\d{1,9})(\.0)?", text) for text in trials.texts(column)]
    numbers = [int(match[1]) for match in matches if match]
    if len(set(numbers)) == len(matches):
        return np.take(numbers, trials.codes(column))
    return np.asarray(trials.groups(within, column) - len(trials) * trials.matches(column, _EARLY))


def _with_distinct_ids(trials: Sheet, notes: Notes) -> Sheet:
    """Where ids start again in each sample, its name goes in front of them."""
    column = "sample"
    if column not in trials:  # sets of people who played games of different lengths
        column = SPARE + "n_trials"
        if column not in trials or trials.columns_for("session", "game", "block"):
            return trials
        games = trials.groups("participant", column, trials.file)
        with np.errstate(divide="ignore"):
            played = np.bincount(games) / trials.parse(column)[first_rows(games)]
        if not (played <= 1).all() or np.median(played) <= 0.5:
            return trials
    if trials.groups("participant", column).max() == trials.codes("participant").max():
        return trials
    named = trials.cells[column].array + "/" + trials.cells["participant"].array
    notes.closing.append(
        f"Ids start again in each {column.removeprefix(SPARE)}, so they are now like {named[0]!r}."
    )
    return trials.assign({"participant": named})


def _with_people(trials: Sheet, notes: Notes) -> Sheet:
    """With a `person` for each id, session and setup, and a number for every trial."""
    # An accented letter can be stored in two ways.
    trials = trials.respelled("participant", partial(normalize, "NFC"))
    for column in ("sample", "session", "condition", "block", "game"):
        trials = trials.respelled(column, label_key)
    trials = _with_distinct_ids(trials, notes)
    if "session" in trials:
        ids, named = trials.codes("participant"), trials.typed("session")
        trials.refuse(~named & np.isin(ids, ids[named]), "session", "Give every trial's session.")
    if "game" in trials and not (named := trials.filled("game") | trials["answered"]).all():
        above = np.maximum.accumulate(np.arange(len(named)) * named)  # a missed trial may lack it
        trials = trials.assign({"game": trials.cells["game"].array.take(above)})
    person, trial = trials.groups("participant", "session", trials["setup"]), trials["trial"]
    if (trial < 0).any():
        in_order = trials.cells.groupby(trials.groups(person, trials.file)).cumcount() + 1
        trial = np.where(trial < 0, in_order, trial)
    return trials.assign({"person": person, "trial": trial})


def _without_copies(trials: Sheet, values: pd.DataFrame, notes: Notes) -> Sheet:
    """Where all of someone's trials in one file are also in an earlier one."""
    outcomes = values.filter(["action", "net", "investment"]).astype(float).round(6)
    content = pd.util.hash_pandas_object(outcomes, index=False).to_numpy()[trials["answer"]]
    content = pd.factorize(content * trials["answered"])[0]
    again = _repeats(trials, content, "condition", "block", "game")
    own = trials.groups(trials["person"], trials.file)
    return notes.skip(trials, np.bincount(own, ~again)[own] == 0, "also in another file")


def _refuse_repeat(trials: Sheet, row: int) -> NoReturn:
    """Names the column that tells a repeated trial from its twin, if there is one."""
    person, trial, who = trials.cells[["person", "trial", "participant"]].iloc[row]
    own = trials.take(trials["person"] == person)
    first = own.where(int((own["trial"] == trial).argmax()))
    problem = f"{trials.where(row)}: participant {who!r} has trial {trial} twice (also {first})."
    columns = {c.removeprefix(SPARE): own.codes(c) for c in own.columns if c.startswith(SPARE)}
    for name, texts in own.names_of_files.items():
        columns.setdefault(name, pd.factorize(own.by_file(texts))[0])
    telling = [c for c, codes in columns.items() if not _repeats(own, codes, "block", "game").any()]
    name = min(telling, key=lambda column: columns[column].max(), default="")
    if not name or columns[name].max() + 1 > len(own) / 2:
        raise InputError(
            f"{problem} If one row is a mistake, delete it. Otherwise give each person their own "
            "id, or add a column `session` for sittings or `game` for games."
        )
    has_ids = "participant" in trials.roles or name in own.names_of_files
    people = "sample" if has_ids else "participant"
    raise InputError(
        f'{problem} The column {name!r} tells them apart. Pass --column {people}="{name}" if these '
        f'are different people, --column session="{name}" if one person came again, --column '
        f'game="{name}" if learning starts afresh, or --column block="{name}" if it carries over.'
    )


def _stretches(trials: Sheet, request: Request) -> list[str]:
    """The columns in each of whose values trial numbers start again."""
    for columns in (["block"], ["game"], ["block", "game"]):
        if not (again := _repeats(trials, *columns)).any():
            break
    else:
        _refuse_repeat(trials, int(again.argmax()))
    games, task = trials.groups(trials["person"], "game"), request.task
    spans_blocks = "block" in columns and trials.groups(games, "block").max() > games.max()
    are_pauses = task and task.blocks_are_pauses and trials["trial"].max() < task.horizon - 1
    if spans_blocks and not are_pauses and "block" not in request.chosen:
        block, game = trials.roles["block"], ",".join(trials.columns_for("block", "game"))
        raise InputError(
            f"{trials.where(int(_repeats(trials).argmax()))}: trial numbers start again in each "
            f'{block!r}. If learning starts afresh in each, pass --column game="{game}". If it '
            f'carries over, pass --column block="{block}".'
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


def _renumbered(trials: Sheet, stretches: list[str], restarts: np.ndarray, notes: Notes) -> Sheet:
    """Trials count from 1 through each session, and `game_trial` from 1 in each game."""
    person, trial = trials["person"], trials["trial"].astype(np.int64)
    starts = first_rows(person)
    if (from_zero := np.minimum.reduceat(trial, starts) == 0).any():
        trial = trial + from_zero[person]
        notes.closing.append("Trials that count from 0 now count from 1.")
    given = trial
    if stretches:
        goes_on = _same_as_above(person, *(trials.codes(c) * restarts for c in stretches))
        trial = _run_through(trial, goes_on, trial, person)
        each = stretches[-1]
        notes.closing.append(f"Trials count afresh in each {each}, so they now run through.")
    if "session" in trials:  # numbers may run on from the session before
        before = np.append(0, trial[starts[1:] - 1])
        runs_on = _same_as_above(trials.codes("participant")[starts]) & (trial[starts] > before)
        trial = trial - (before * runs_on)[person]
    place = trial
    if "game" in trials:
        game = trials.groups(person, "game")
        in_one_stretch = np.bincount(game, ~_same_as_above(game))[game] == 1
        # Between interleaved games, nothing says whose trial a gap was.
        first = np.where(restarts & (stretches == ["game"]), given, 1)
        first[starts] = np.where(in_one_stretch[starts], trial[starts], 1)
        place = _run_through(trial, _same_as_above(game) & in_one_stretch, first, game)
    recorded = trials["game_trial"]
    return trials.assign({"trial": trial, "game_trial": np.where(recorded > 0, recorded, place)})


def sort_into_people(trials: Sheet, values: pd.DataFrame, request: Request) -> Sheet:
    """By `person` and then in the order played. A trial's `answer` is its row of `values`."""
    trials = trials.assign({"answer": trials["answered"].cumsum() - 1})
    trials = _with_people(trials, request.notes)
    if (again := _repeats(trials)).any():
        if len(trials.files) > 1:
            trials = _without_copies(trials, values, request.notes)
        # An id may have played once in each condition, unless games or named blocks explain it.
        within = ["block", "game"] if "block" in request.chosen else ["game"]
        split = np.isin(trials["person"], trials["person"][_repeats(trials, *within)])
        person = trials.groups(trials["person"], trials.codes("condition") * split)
        trials = trials.assign({"person": person})
        again = _repeats(trials)
    stretches, person = _stretches(trials, request) if again.any() else [], trials["person"]
    restarts = np.isin(person, person[again])

    if "session" in trials:
        starts, ids = first_rows(person), trials.codes("participant")
        person = np.lexsort([_rank(trials, "session", ids)[starts], ids[starts]]).argsort()[person]
        trials = trials.assign({"person": person})
    ranks = [_rank(trials, c, person) * restarts for c in stretches[::-1] if c in trials]
    numbers = person << 32 | trials["trial"]
    if ranks or (numbers[1:] < numbers[:-1]).any():
        order = np.lexsort([numbers, *ranks, person]) if ranks else numbers.argsort()
        trials, restarts = trials.take(order), restarts[order]
    sizes = np.bincount(person)
    limits.check_size("The data", len(sizes), MAX_COPIES, "people")
    longest = trials.cells["participant"].iloc[sizes[: sizes.argmax()].sum()]
    limits.check_size(f"Participant {longest!r}", sizes.max(), MAX_TRIALS, "trials")
    return _renumbered(trials, stretches, restarts, request.notes)
