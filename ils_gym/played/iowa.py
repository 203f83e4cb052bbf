"""Which decks people drew from: a known table in any order, or one rebuilt from their cards.

A card is one complex number here, its win plus its loss times i.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ils_gym.iowa import ORDERS, PAYOFFS, IowaGambling
from ils_gym.measures import Games
from ils_gym.played import findings
from ils_gym.played.findings import SURE, Explanation, Found, close, first, middle, tidy

STANDARD_WIN = 100  # on the first card of the higher-paying decks, in every published scheme
_LEAST_CARDS = 10  # in a rebuilt deck. Fewer may hold none of its rare losses.
_NEARLY = 0.9  # the share of cards on which two versions of one table agree
_POOLED_CARDS = 100
_GIVEN = "the table that was given"


def explain(task: IowaGambling, games: Games) -> Explanation:
    action, net_only = games["action"], "net" in games
    drawn = np.array([(action == deck).cumsum(axis=0) for deck in range(4)])
    place = np.take_along_axis(drawn, action.clip(0)[None], axis=0)[0] - 1
    cards = _cards([games["win"], games["loss"]], net_only)
    sheets = findings.sheets_of(cards, action, place, (4, int(drawn.max())))

    first_wins = first(sheets.real, sheets.real > 0, axis=2)
    units = first_wins.max(axis=1) / STANDARD_WIN  # NaN unless all four decks were tried
    unit = middle(units)
    if np.isnan(unit):  # then the decks that were tried must match the named ones
        named = np.array([first(wins, wins > 0) for wins, _ in task.decks])
        ratios = first_wins / named
        if close(ratios[~np.isnan(ratios)], middle(ratios)).all():
            unit = middle(ratios) * _size(task)
    why = f"the higher-paying decks start with a win of {STANDARD_WIN * unit:,.7g}"
    if np.isnan(unit):
        why = "nobody drew from all four decks, and their wins are not those of the named table"
    found = _tables(task, sheets / (tidy(unit) if unit > 0 else 1), net_only)
    as_given = any(own.words.startswith(_GIVEN) for own in found)
    return Explanation(tidy(unit), why, found, units, _size(task) if as_given else 1)


def _cards(outcomes: Iterable[np.ndarray], net_only: bool = False) -> np.ndarray:
    wins, losses = outcomes
    return np.asarray(wins - losses + 0j if net_only else wins + 1j * losses)


def _size(task: IowaGambling) -> float:
    """How many times the standard amounts a table pays."""
    top = findings.largest(np.array([first(wins, wins > 0) for wins, _ in task.decks]))
    return float(np.nan_to_num(top / STANDARD_WIN, nan=1))


def _known(task: IowaGambling) -> dict[str, IowaGambling]:
    """Tables by what to call them, the named one first."""
    plain = task.changed(permute_decks=False)
    if isinstance(task.payoffs, str):
        named = {f"the {task.payoffs} table": plain}
    else:
        decks = [_cards(deck / _size(task)) for deck in task.decks]
        named = {_GIVEN: _with_decks(task, decks, task.is_shuffled)}
    others = {f"the {name} table": plain.changed(payoffs=name, shuffle=False) for name in PAYOFFS}
    if task.shuffle:
        named = {f"{name}, shuffled": table for name, table in named.items()}
    return named | others


def _with_decks(task: IowaGambling, decks: Sequence[np.ndarray], shuffle: bool) -> IowaGambling:
    payoffs = {
        label: {
            "win": deck.real.clip(0).tolist(),
            "loss": (deck.imag - deck.real.clip(None, 0)).tolist(),
        }
        for label, deck in zip(task.action_labels, decks, strict=True)
    }
    return task.changed(payoffs=payoffs, shuffle=shuffle, permute_decks=False)


def _tables(task: IowaGambling, sheets: np.ndarray, net_only: bool) -> list[Found]:
    reason = f"no known table has their cards, and a deck gave fewer than {_LEAST_CARDS} to go by"
    found = [Found(None, reason, task)] * len(sheets)
    left = np.ones(len(sheets), bool)
    ordered = []
    for words, table in _known(task).items():
        decks = [_cards(deck, net_only) for deck in table.decks]
        if not table.is_shuffled:
            ordered.append(np.array([np.resize(deck, sheets.shape[2]) for deck in decks]))
        could_be = np.array([_could_be(sheets, deck, table.is_shuffled) for deck in decks])
        fits = np.asarray(could_be[ORDERS, :, np.arange(4)].all(axis=1))  # (orders, games)
        while (fits & left).any():
            order = (fits & left).sum(axis=1).argmax()
            played = Found(table, words)
            if order:
                whole = [_cards(table.decks[deck]) for deck in ORDERS[order]]
                moved = _with_decks(table, whole, table.is_shuffled)
                played = Found(moved, f"{words}, with the decks in another order")
            for game in np.flatnonzero(fits[order] & left).tolist():
                found[game] = played
            left &= ~fits[order]
    for game, played in _rebuilt(task, sheets, np.flatnonzero(left), ordered):
        found[game] = played
    return found


def _could_be(sheets: np.ndarray, deck: np.ndarray, shuffled: bool) -> np.ndarray:
    """By game and action: whether the cards drawn there could have come from this deck."""
    unseen = np.isnan(sheets)
    if not shuffled:
        return np.asarray((unseen | close(sheets, np.resize(deck, sheets.shape[2]))).all(axis=2))
    passes = np.arange(0, sheets.shape[2], len(deck))
    explained, within = unseen.copy(), np.ones(sheets.shape[:2], bool)
    for card, count in zip(*np.unique(deck, return_counts=True), strict=True):
        is_card = close(sheets, card)
        explained |= is_card
        within &= (np.add.reduceat(is_card, passes, axis=2, dtype=int) <= count).all(axis=2)
    return np.asarray(within & explained.all(axis=2))


def _rebuilt(
    task: IowaGambling, sheets: np.ndarray, games: np.ndarray, models: list[np.ndarray]
) -> Iterator[tuple[int, Found]]:
    """Later findings for a game replace earlier ones."""
    alone: list[int] = []
    for table, orders in findings.pool(sheets, games, ORDERS, overlap=20):
        agreeing, clashing = findings.compare(table, np.array(models), ORDERS)
        model, order = np.unravel_index((agreeing - clashing).argmax(), agreeing.shape)
        if clashing[model, order] <= (1 - _NEARLY) * agreeing[model, order]:
            table = np.where(np.isnan(table), models[model][ORDERS[order]], table)
        elif len(orders) == 1:
            alone += orders
        elif len(models) < 20:
            models = [*models, table]
        decks = [deck[~np.isnan(deck)] for deck in table]
        if min(map(len, decks)) >= min(_LEAST_CARDS, sheets.shape[2]):
            tasks = {
                order: _with_decks(task, [decks[deck] for deck in ORDERS[order]], shuffle=False)
                for order in set(orders.values())
            }
            words = "decks rebuilt from the recorded cards, in their order"
            yield from ((game, Found(tasks[order], words)) for game, order in orders.items())
    if len(alone) > 1:
        yield from _shuffled(task, sheets, np.array(alone))


def _shuffled(
    task: IowaGambling, sheets: np.ndarray, games: np.ndarray
) -> Iterator[tuple[int, Found]]:
    """People who share no order of cards may have drawn from the same decks, shuffled."""
    decks, alike = [], np.ones(len(games), bool)
    for own in sheets[games].swapaxes(0, 1):
        cards = own[~np.isnan(own)]
        if len(cards) < _LEAST_CARDS:
            return
        count = (~np.isnan(own)).sum(axis=1)
        for part in (np.real, np.imag):
            excess = np.abs(part(np.nansum(own - cards.mean(), axis=1)))
            alike &= excess <= SURE * part(cards).std() * np.sqrt(count) + 1e-6
        evenly = (np.arange(_POOLED_CARDS) + 0.5) / _POOLED_CARDS * len(cards)
        decks.append(cards[np.lexsort([cards.real, cards.imag])][evenly.astype(int)])
    if alike.mean() >= _NEARLY:
        words = "decks rebuilt from the recorded cards, shuffled"
        found = Found(_with_decks(task, decks, shuffle=True), words)
        yield from ((game, found) for game in games[alike])
