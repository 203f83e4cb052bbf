"""Which schedule paid people: a known one, or one rebuilt from their rewards."""

from collections.abc import Iterator

import numpy as np

from ils_gym.matching import SCHEDULES, Matching, counts_of_a
from ils_gym.measures import Games
from ils_gym.played import findings
from ils_gym.played.findings import Explanation, Found, close, largest, middle, tidy

_ROUNDING = 0.006  # rewards may have been kept to two decimals
_LONGEST_WINDOW, _SAMPLE = 200, 24  # windows that are searched, on this many games
_LEAST_SPAN = 0.25  # of the shares of A, over which a rebuilt schedule must know each button
_GIVEN = "the schedule that was given"


def explain(task: Matching, games: Games) -> Explanation:
    action, reward = games["action"], games["win"] - games["loss"]
    reason = "their rewards follow no schedule that the recorded ones are enough to rebuild"
    found = [Found(None, reason, task)] * action.shape[1]
    units = np.full(action.shape[1], np.nan)

    def recognise(window: int | None) -> None:
        for words, known in _known(task, window):
            if len(left := np.flatnonzero(np.isnan(units))):
                units[left] = _units(known, action[:, left], reward[:, left])
                for game in left[~np.isnan(units[left])]:
                    found[game] = Found(known, words)

    recognise(None)
    windows = list(_windows(action, reward, np.flatnonzero(np.isnan(units))))
    for window, _, _ in windows:
        recognise(window)

    unit, why = middle(units), "that makes them the rewards of a known schedule"
    if np.isnan(unit):
        unit, why = float(largest(reward)), "that is the largest reward"
    for window, skipped, played in windows:
        left = played[np.isnan(units[played])]
        for game, rebuilt in _rebuilt(task, action, reward / unit, left, window, skipped):
            found[game] = rebuilt
    units = np.where(np.isnan(units), findings.rough_units(reward, unit), units)
    as_given = any(own.words.startswith(_GIVEN) for own in found)
    return Explanation(tidy(unit), why, found, units, task.features["win"] if as_given else 1)


def _known(task: Matching, window: int | None) -> Iterator[tuple[str, Matching]]:
    """Schedules in standard amounts, by what to call them. The named one comes first."""
    if isinstance(task.schedule, str):
        known = {f"the {task.schedule} schedule": task}
    else:
        size = task.features["win"] or 1.0
        given = {b: [(x, y / size) for x, y in points] for b, points in task.schedule.items()}
        known = {_GIVEN: task.changed(schedule=given)}
    for name in SCHEDULES:
        known.setdefault(f"the {name} schedule", task.changed(schedule=name, window=None))
    for words, plain in known.items():
        if window:
            words, plain = f"{words}, with a window of {window}", plain.changed(window=window)
        yield words, plain
        table = SCHEDULES[plain.schedule] if isinstance(plain.schedule, str) else plain.schedule
        swapped = {b: [(1 - x, y) for x, y in table[a][::-1]] for a, b in ("AB", "BA")}
        yield f"{words}, with the buttons swapped", plain.changed(schedule=swapped)


def _units(task: Matching, action: np.ndarray, reward: np.ndarray) -> np.ndarray:
    """For each game, the factor that turns the task's rewards into its own, or NaN."""
    window = int(task.window or 0)
    of_a, of_b = task.rewards_at(counts_of_a(action, window)[:-1] / window)
    expected = np.where(action == 0, of_a, of_b)
    units = np.full(action.shape[1], np.nan)
    # Labs fill the first window in different ways, and drop some trials. So failing the whole
    # game, the trials whose whole window is on record are evidence enough.
    trial = np.arange(len(action))[:, None]
    unbroken = trial - np.maximum.accumulate(np.where(action < 0, trial, -1))
    for skipped in (0, window):
        used = unbroken > skipped
        ours, theirs = np.where(used, expected, 0), np.where(used, reward, 0)
        with np.errstate(invalid="ignore", divide="ignore"):
            own = (ours * theirs).sum(axis=0) / (ours * ours).sum(axis=0)
        own[own <= 0] = np.nan
        error = np.abs(theirs / own - ours).max(axis=0)
        # Rewards that hardly vary fit any schedule, so they take the factor of other games.
        varied = ours.max(axis=0) - np.where(used, ours, np.inf).min(axis=0) > 10 * _ROUNDING
        units = np.where(np.isnan(units) & (error < 1e-6) & (varied | (not skipped)), own, units)
        usual = middle(np.concatenate([units, own[varied & (error < 2 * _ROUNDING)]]))
        for unit in (float(f"{usual:.2g}"), usual):  # rounding blurs a round factor
            fits = used.any(axis=0) & (np.abs(theirs / unit - ours).max(axis=0) <= _ROUNDING)
            units = np.where(np.isnan(units) & fits, unit, units)
    return units


def _sheets(
    action: np.ndarray, reward: np.ndarray, window: int, skipped: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rewards by button and count of A; whether those fix each reward; and how often they recur."""
    counts = counts_of_a(action, window)[:-1]
    used = np.where((action >= 0).cumsum(axis=0) > skipped, action, -1)
    sheets = findings.sheets_of(reward, used, counts, (2, window + 1))
    agrees = close(reward, sheets[np.arange(len(sheets)), used, counts]) | (used < 0)
    repeats = (used >= 0).sum(axis=0) - (~np.isnan(sheets)).sum(axis=(1, 2))
    return sheets, agrees.all(axis=0), repeats


def _windows(
    action: np.ndarray, reward: np.ndarray, left: np.ndarray
) -> Iterator[tuple[int, int, np.ndarray]]:
    """Windows under which rewards follow a schedule, the trials to skip first, and the games."""
    if (reward < 0).any() or len(np.unique(reward[reward > 0])) < 2:
        return  # wins of one size are chances, and could fit a long window by luck
    longest = min(_LONGEST_WINDOW, len(action) // 2)
    options = [(w, skipped * w) for skipped in (0, 1) for w in range(1, longest + 1)]
    while len(left) and options:
        sample = left[:: 1 + len(left) // _SAMPLE]
        evidence = []
        for option in options:
            _, fixed, repeats = _sheets(action[:, sample], reward[:, sample], *option)
            evidence.append(int((fixed & (repeats >= max(10, len(action) / 5))).sum()))
        if not max(evidence):
            return
        window, skipped = options[np.argmax(evidence)]
        _, fixed, _ = _sheets(action[:, left], reward[:, left], window, skipped)
        yield window, skipped, left[fixed]
        left = left[~fixed]


def _rebuilt(
    task: Matching,
    action: np.ndarray,
    reward: np.ndarray,
    games: np.ndarray,
    window: int,
    skipped: int,
) -> Iterator[tuple[int, Found]]:
    sheets, _, _ = _sheets(action, reward, window, skipped)
    shares = np.arange(window + 1) / window
    for table, members in findings.pool(sheets, games, np.array([[0, 1]]), overlap=0):
        seen = ~np.isnan(table)
        if all(known.any() and np.ptp(shares[known]) >= _LEAST_SPAN for known in seen):
            schedule = {
                button: np.column_stack([shares, np.interp(shares, shares[at], row[at])]).tolist()
                for button, row, at in zip("AB", table, seen, strict=True)
            }
            words = (
                f"a schedule rebuilt from the recorded rewards, with a window of {window}, and "
                "held level beyond the shares of A that anyone reached"
            )
            found = Found(task.changed(schedule=schedule, window=window), words)
            yield from ((game, found) for game in members)
