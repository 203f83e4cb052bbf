"""The income, the property and the chances of damage that people played with."""

import numpy as np

from ils_gym.landslide import Landslide
from ils_gym.measures import Games
from ils_gym.played.findings import SURE, Explanation, Found, close, first, middle, tidy
from ils_gym.played.units import times
from ils_gym.registry import CONDITIONS, make_task
from ils_gym.words import listed

_ROUNDING = 1.0  # in standard amounts, which may have been kept as whole numbers
_CHANCES = ("p_property", "p_injury", "p_fatality")


def explain(task: Landslide, games: Games) -> Explanation:
    standard = Landslide.initial_income
    income, incomes = _first_incomes(task, games)
    named_unit = task.initial_income / standard
    unit = tidy(
        named_unit if close(income / named_unit, standard, _ROUNDING) else income / standard
    )
    why = f"the income starts at {unit * standard:,.7g}, where the standard one is {standard:g}"
    if not unit > 0:
        unit, why = np.nan, "they do not show the first income"
    estate = task.initial_property * standard / task.initial_income
    task = task.changed(initial_income=standard, initial_property=estate)
    factor = unit if unit > 0 else 1
    games = times(games, 1 / factor)

    if "loss" not in games:
        found = [Found(None, "the data has no outcomes", task)] * len(incomes)
        return Explanation(unit, why, found, incomes / standard, named_unit)

    options = [task, *(task.changed(initial_property=x) for x in _estates(task, games))]
    played = max(options, key=lambda option: int(_follows(option, games).sum()))
    follows = _follows(played, games)
    chances = _chances(played, {name: values[:, follows] for name, values in games.items()})
    changes = [f"{name} {chance:.2g}" for name, chance in chances.items()]
    if played is not task:
        changes.insert(0, f"a property worth {played.initial_property * factor:,.0f}")
    task = played.changed(**chances)
    words = f"the task with {listed(changes, 'and')}" if changes else "the task as it was named"
    reason = (
        "their wins and losses do not follow from the task's rules; pass the keywords that they "
        "played with"
    )
    found = [Found(task, words) if own else Found(None, reason, task) for own in follows]
    return Explanation(unit, why, found, incomes / standard, named_unit)


def _first_incomes(task: Landslide, games: Games) -> tuple[float, np.ndarray]:
    """The income that games start with, and each game's own."""
    action = games["action"]
    if "income" in games and np.isfinite(games["income"]).any():
        incomes = first(games["income"], games["income"] > 0)
        return middle(incomes), incomes
    if "win" not in games:
        return task.initial_income, np.full(action.shape[1], np.nan)
    lost = games["loss"] > 0
    before_loss = (lost.cumsum(axis=0) - lost == 0) & (action >= 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        low, high = (games["win"] / (1 - (action + edge) / task.bins) for edge in (0, 1))
        if "share" in games:
            low = high = games["win"] / (1 - games["share"])
    low = np.where(before_loss & np.isfinite(low), low, 0).max(axis=0)
    high = np.where(before_loss & np.isfinite(high), high, np.inf).min(axis=0)
    incomes = np.where(high < 1.5 * low, (low + high) / 2, np.nan)
    rough = middle(incomes)
    alike = (low < 1.2 * rough) & (rough < 1.2 * high)
    if alike.any() and low[alike].max() <= high[alike].min():  # together they narrow it down
        rough = (low[alike].max() + high[alike].min()) / 2
    if "net" in games:  # a small loss hides in a win, so wins only say what the least income is
        rough, incomes = low.max(), np.full(len(low), np.nan)
        high = np.full(len(low), 1.25 * rough)

    # The bins leave a range. A first loss that some damages explain settles it.
    loss = first(games["loss"], lost)
    estate = task.property_loss * task.initial_property / task.initial_income
    per_income = task.income_at_stake + np.array([[estate], [0]])
    per_income = per_income[per_income > 0]
    round_unit = float(f"{rough / Landslide.initial_income:.2g}")
    by_losses = (_commonest(loss)[:, None] / per_income).T.ravel()
    options = np.array([task.initial_income, round_unit * Landslide.initial_income, *by_losses])
    in_range = (low <= 1.01 * options[:, None]) & (options[:, None] <= 1.01 * high)
    options = options[in_range.mean(axis=1) > 0.5]
    if not len(options):
        return rough, incomes
    errors = np.abs(loss - options[:, None, None] * per_income[:, None]).min(axis=1)
    if "net" in games:  # the round's win, of up to an income, hides some of the loss
        errors = (errors - options[:, None]).clip(0)
    explained = errors < 0.02 * loss
    best = np.lexsort([np.where(explained, errors, 0).sum(axis=1), -explained.sum(axis=1)])[0]
    return float(options[best]), incomes


def _commonest(values: np.ndarray) -> np.ndarray:
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    return np.asarray(distinct[np.argsort(-counts, kind="stable")[:5]])


def _estates(task: Landslide, games: Games) -> list[float]:
    """What the property may have been worth, going by first losses that income cannot explain."""
    if not task.property_loss:
        return []
    of_income = task.initial_income * task.income_at_stake
    losses = _commonest(first(games["loss"], games["loss"] > of_income.max() + _ROUNDING))
    return [tidy(x) for x in (losses[:, None] - of_income).T.ravel() / task.property_loss]


def _follows(task: Landslide, games: Games) -> np.ndarray:
    """For each game, whether the task's rules can give its wins and losses."""
    income, estate, _ = task.holdings(games["loss"])
    losses_fit = close(games["loss"], -np.diff(income + estate, axis=0), _ROUNDING)
    kept = income[:-1] * (1 - (games["action"] + 0.5) / task.bins)
    wins_fit = close(games["win"], kept, income[:-1] * 0.5 / task.bins + _ROUNDING)
    if "net" in games:  # which mixes the two, so the named task is taken on trust
        return np.ones(losses_fit.shape[1], bool)
    return np.asarray((losses_fit & wins_fit | (games["action"] < 0)).all(axis=0))


def _chances(task: Landslide, games: Games) -> dict[str, float]:
    """Chances of damage to replace the task's, if the games had too much or too little for it."""
    if task.feedback_delay == "never" or "net" in games or not games["action"].size:
        return {}
    played, delay = games["action"] >= 0, int(task.feedback_delay)
    ratio = task.own_measures()[0](games)
    shown = np.pad(played[delay:], ((0, len(played) - len(played[delay:])), (0, 0)))
    landslides = task.usual_chance(ratio)[played & shown].sum()
    # Damage that is shown late is counted when it is shown.
    damages = task.holdings(games["loss"])[2][played]
    counts = np.array([(damages & bit).astype(bool).sum() for bit in (4, 1, 2)])
    at_stake = np.array([task.property_loss, task.injury_loss, task.fatality_loss]) > 0
    conditions = [task, *map(make_task, CONDITIONS.values())]
    for condition in conditions:
        chances = np.array([getattr(condition, name) for name in _CHANCES])
        expected = chances * landslides
        # The margin allows for the ground, which differs from game to game.
        margin = SURE * np.sqrt(expected) + 0.03 * expected + 1
        if (np.abs(counts - expected) <= margin)[at_stake].all():
            break
    else:
        chances = (counts / max(landslides, 1)).clip(0, 1)
    new = dict(zip(_CHANCES, chances.tolist(), strict=True))
    return {name: chance for name, chance in new.items() if chance != getattr(task, name)}
