"""The payoffs, or the chances and reversals, that people met in the two bandits."""

from collections.abc import Iterator

import numpy as np

from ils_gym.bandits import MOST_WIN, WALK_ARMS, RestlessBandit, ReversalLearning, evidence
from ils_gym.measures import Games
from ils_gym.played import findings
from ils_gym.played.findings import SURE, Explanation, Found, close, largest, middle, tidy
from ils_gym.words import listed

_LEAST_SEEN = 0.6  # the share of a table that must be on record, for the rest to be filled in
_LONGEST_BLOCK, _SAMPLE = 300, 200  # reversal times that are searched, on this many games


def explain_restless(task: RestlessBandit, games: Games) -> Explanation:
    action, net = games["action"], games["win"] - games["loss"]
    walk = task.changed(payoffs=None) if task.n_actions == WALK_ARMS else None
    unit, why = _points(walk, action, net)
    units = findings.rough_units(net, unit)
    net = net / unit if unit > 0 else net
    reason = (
        "too little is on record of what their other arms would have paid, and their wins do not "
        "wander as the task's do"
    )
    found = [Found(None, reason, walk)] * action.shape[1]
    left = np.ones(action.shape[1], bool)
    named_unit = 1.0

    if task.payoffs is not None:
        table = np.array(task.payoffs, float)
        expected = table[np.arange(len(action))[:, None] % len(table), action]
        size = middle(net[expected != 0] / expected[expected != 0])
        left = ~(close(net, size * expected) | (action < 0)).all(axis=0)
        if not left.all():
            given = Found(task.changed(payoffs=size * table), "the payoffs that were given")
            found = [
                own if unexplained else given for own, unexplained in zip(found, left, strict=True)
            ]
            named_unit = 1 / size if size > 0 else 1
    for game, rebuilt in _tables(task, games, unit if unit > 0 else 1, np.flatnonzero(left)):
        found[game], left[game] = rebuilt, False
    if walk and left.any() and _wanders(walk, action[:, left], net[:, left]):
        for game in np.flatnonzero(left).tolist():
            found[game] = Found(walk, "random walks like the task's, each their own")
    return Explanation(unit, why, found, units, named_unit)


def _points(walk: RestlessBandit | None, action: np.ndarray, net: np.ndarray) -> tuple[float, str]:
    """Whole points are known by reaching the upper half of their range, or by the walk."""
    amounts = np.unique(np.abs(net[~np.isnan(net)]))
    top = float(largest(amounts))
    gaps = np.diff(amounts)
    step = gaps[gaps > 1e-6 * top].min(initial=top)
    whole = top / step < MOST_WIN + 0.5 and close(amounts / step, np.rint(amounts / step)).all()
    if whole and (top / step > MOST_WIN / 2 or (walk and _wanders(walk, action, net / step))):
        return tidy(step), f"a point is worth {tidy(step):,.7g}, and a win has up to {MOST_WIN}"
    return tidy(top / MOST_WIN), "that is the largest outcome"


def _tables(
    task: RestlessBandit, games: Games, unit: float, wanted: np.ndarray
) -> Iterator[tuple[int, Found]]:
    action, arms = games["action"], task.n_actions
    trial = np.indices(action.shape)[0]
    sheets = findings.sheets_of(games["win"] - games["loss"], action, trial, (arms, len(action)))
    if "payoffs" in games:
        sheets = np.where(np.isnan(sheets), games["payoffs"].transpose(1, 2, 0), sheets)
    for table, members in findings.pool(sheets / unit, wanted, np.arange(arms)[None], overlap=15):
        seen = ~np.isnan(table)
        trials = np.arange(np.flatnonzero(seen.any(axis=0)).max() + 1)
        if seen[:, trials].mean() >= _LEAST_SEEN and seen.any(axis=1).all():
            filled = [
                np.interp(trials, np.flatnonzero(at), row[at])
                for row, at in zip(table, seen, strict=True)
            ]
            rebuilt = task.changed(payoffs=np.transpose(filled).tolist(), trials=len(trials))
            found = Found(rebuilt, "a table of payoffs rebuilt from the recorded ones")
            yield from ((game, found) for game in members)


def _wanders(task: RestlessBandit, action: np.ndarray, win: np.ndarray) -> bool:
    """Whether a Kalman filter that knows the task's walk is as surprised as it expects to be."""
    mean = np.zeros((WALK_ARMS, action.shape[1]))
    variance = mean + task.drift_sd**2 / (1 - task.decay**2)
    noise = task.noise_sd**2 + 1 / 12  # with that of rounding
    squares = 0.0
    for arm, paid in zip(action, np.nan_to_num(win), strict=True):
        chosen = np.arange(WALK_ARMS)[:, None] == arm
        error, spread = chosen * (paid - task.centre - mean), variance + noise
        squares += (error**2 / spread).sum()
        mean = task.decay * (mean + variance / spread * error)
        variance = task.decay**2 * variance * (1 - chosen * variance / spread) + task.drift_sd**2
    trials = int((action >= 0).sum())
    return bool(abs(squares / trials - 1) < 0.15 + SURE * np.sqrt(2 / trials))


def explain_reversal(task: ReversalLearning, games: Games) -> Explanation:
    net = games["win"] - games["loss"]
    count, units = net.shape[1], largest(net, axis=0)
    unit, why = tidy(middle(units)), "that is what a win pays"
    if np.isnan(unit):
        return Explanation(
            unit, "nobody won anything", [Found(None, "they never won")] * count, units
        )
    penalty = float(np.nan_to_num(middle(0.0 - net[net <= 0]) / unit, nan=task.penalty))
    regular = (close(net / unit, 1) | close(net / unit, -penalty) | np.isnan(net)).all(axis=0)
    # Without a schedule, only the data itself can say which arm was best.
    stand_in = task if "best_action" in games else None
    found = [Found(None, "their wins or losses differ in size", stand_in)] * count

    games = {**games, "win": net.clip(0), "loss": -net.clip(None, 0)}
    if regular.any():
        own = {name: games[name][:, regular] for name in ("action", "win")}
        schedule = _schedule(task.changed(penalty=penalty), own)
        for game in np.flatnonzero(regular).tolist():
            found[game] = schedule if schedule.task else schedule._replace(measured_by=stand_in)
    if "payoffs" in games:
        table = RestlessBandit.create(payoffs=[[0] * task.n_actions], reward_scale=1)
        left = np.flatnonzero([own.task is None for own in found])
        for game, rebuilt in _tables(table, games, unit, left):
            found[game] = rebuilt
    return Explanation(unit, why, found, units)


def _schedule(task: ReversalLearning, games: Games) -> Found:
    """The named chances and reversals, unless others explain the games far better."""
    action = games["action"]
    sample = {name: values[:, :: 1 + action.shape[1] // _SAMPLE] for name, values in games.items()}
    blocks = [None, *range(4, min(_LONGEST_BLOCK, len(action) - 4))]
    options = [task, *(task.changed(reverse_every=block) for block in blocks)]
    rival = max(options, key=lambda option: _sorting(*option.tallies(sample)))
    wins, misses = rival.tallies(games)
    chances = np.quantile((wins + 0.5) / (wins + misses + 1), np.linspace(0.9, 0.1, task.n_actions))
    for _ in range(50):  # expectation maximisation
        weights = _weights(evidence(wins, misses, chances))
        won, tried = ((weights * x).sum(axis=(1, 2)) for x in (wins, wins + misses))
        chances = (won + 1e-9) / (tried + 2e-9)
    rival = rival.changed(probabilities=chances.round(3).tolist())

    words = "the task as it was named"
    if _fit(rival, games) - _fit(task, games) > SURE**2 * 0.75 + 0.002 * (action >= 0).sum():
        task, shown = rival, listed([f"{chance:.2f}" for chance in chances], "and")
        change = (
            f"reverse every {task.reverse_every} trials" if task.reverse_every else "never reverse"
        )
        words = f"arms with chances of {shown} that {change}, as estimated from their wins"
    chances = np.array(task.probabilities)
    expected = np.tensordot(chances, _weights(evidence(*task.tallies(games), chances)), 1)
    surprise = (games["win"] > 0) - np.take_along_axis(expected, task.first_arms(action), axis=0)
    if findings.lingers(surprise, action):
        return Found(None, "their chances changed at no regular interval, and are not on record")
    return Found(task, words)


def _sorting(wins: np.ndarray, misses: np.ndarray) -> float:
    """How well a schedule sorts the trials into those that win and those that do not."""
    return float(((wins**2 + misses**2) / np.maximum(wins + misses, 1)).sum())


def _weights(log_likelihoods: np.ndarray) -> np.ndarray:
    return np.asarray(np.exp(log_likelihoods - np.logaddexp.reduce(log_likelihoods)))


def _fit(task: ReversalLearning, games: Games) -> float:
    by_chance = evidence(*task.tallies(games), np.array(task.probabilities))
    return float(np.logaddexp.reduce(by_chance).sum())
