"""What explaining some games finds, and the tools that the tasks' explanations share.

Games are as in `ils_gym.measures`, with NaN for the outcomes of trials that were not played. They
have `net` too if the data gave only that, and `payoffs` of (trials, games, actions) if the data
says what each action would have paid.
"""

from typing import NamedTuple

import numpy as np

from ils_gym.task import Task, Value

SURE = 4.0  # standard errors beyond which outcomes are not put down to chance
_OPEN_TABLES = 64  # that a game is compared with, so that time grows only with the data


class Found(NamedTuple):
    task: Task | None  # in standard amounts
    words: str  # what was played, as a noun phrase, or why that cannot be told
    measured_by: Task | None = None  # with no `task`, one whose measures still hold


class Explanation(NamedTuple):
    unit: float  # what one standard amount is in the data, or NaN if that cannot be told
    why: str
    found: list[Found]  # for each game
    units: np.ndarray  # each game's own unit, where that is clear, or else NaN
    named_unit: float = 1.0  # the unit that the task's own keywords pay in

    @property
    def times_named(self) -> float:
        """The data's amounts, as a multiple of those of the task's own keywords."""
        ratio = self.unit / self.named_unit
        return 1.0 if close(ratio, 1, 0.006) else float(f"{ratio:.6g}")


def close(first: Value, second: Value, margin: Value = 0.0) -> np.ndarray:
    """False where either is NaN."""
    return np.asarray(np.abs(first - second) <= margin + 1e-4 * np.abs(second))


def tidy(unit: float) -> float:
    """Without the error that division leaves, so that amounts times 2.5 have a unit of 2.5."""
    return float(f"{unit:.7g}")


def middle(values: np.ndarray) -> float:
    """A median that is one of the values. NaN is left out, and stands for none."""
    known = np.sort(values[np.isfinite(values)])
    return float(known[len(known) // 2]) if len(known) else np.nan


def largest(values: np.ndarray, axis: int | None = None) -> np.ndarray:
    """The largest value above zero, or NaN."""
    return np.asarray(np.fmax.reduce(np.where(values > 0, values, np.nan), axis=axis))


def rough_units(net: np.ndarray, unit: float) -> np.ndarray:
    """Each game's unit: the common one, unless its outcomes are of another order of size."""
    sizes = largest(np.abs(net), axis=0)
    ratios = sizes / middle(sizes)
    return np.where((ratios > 5) | (ratios < 1 / 8), ratios, 1) * unit


def first(values: np.ndarray, wanted: np.ndarray, axis: int = 0) -> np.ndarray:
    """The first wanted value along an axis, or NaN."""
    found = np.take_along_axis(values, wanted.argmax(axis=axis, keepdims=True), axis=axis)
    return np.where(wanted.any(axis=axis), found.squeeze(axis), np.nan)


def sheets_of(
    values: np.ndarray, action: np.ndarray, place: np.ndarray, shape: tuple[int, int]
) -> np.ndarray:
    """What each game shows of a table of (actions, places), with NaN in the rest."""
    trial, game = np.nonzero(action >= 0)
    sheets = np.full((action.shape[1], *shape), np.nan, values.dtype)
    sheets[game, action[trial, game], place[trial, game]] = values[trial, game]
    return sheets


def compare(
    sheet: np.ndarray, tables: np.ndarray, orders: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """By table and order of its rows: the cells that agree with the sheet, and those that clash."""
    row, place = np.nonzero(~np.isnan(sheet))
    cells = tables[:, :, place]
    agrees = close(cells, sheet[row, place])
    rows = np.arange(len(sheet))
    in_row = (row[:, None] == rows).astype(np.float32)
    agreeing, clashing = (
        (flags @ in_row)[:, orders, rows].sum(axis=2)
        for flags in (agrees, ~agrees & ~np.isnan(cells))
    )
    return agreeing, clashing


class Pooled(NamedTuple):
    table: np.ndarray  # NaN where nobody saw a cell
    orders: dict[int, int]  # by game, the order in which it had the table's rows


def pool(sheets: np.ndarray, games: np.ndarray, orders: np.ndarray, overlap: int) -> list[Pooled]:
    """Joins the sheets that never clash and share `overlap` cells, or half of their own."""
    filled = (~np.isnan(sheets)).sum(axis=(1, 2))
    pools: list[Pooled] = []
    closed: list[Pooled] = []
    for game in sorted(games.tolist(), key=lambda game: -filled[game]):
        sheet = sheets[game]
        if pools:
            agreeing, clashing = compare(sheet, np.array([p.table for p in pools]), orders)
            score = np.where(clashing == 0, agreeing, -1)
            number, order = map(int, np.unravel_index(score.argmax(), score.shape))
            if score[number, order] >= min(overlap, filled[game] / 2):
                table, rows = pools[number].table, orders[order]
                table[rows] = np.where(np.isnan(sheet), table[rows], sheet)
                pools[number].orders[game] = order
                continue
        if len(pools) == _OPEN_TABLES:
            closed.append(pools.pop(int(np.argmin([len(p.orders) for p in pools]))))
        pools.append(Pooled(sheet.copy(), {game: 0}))
    return sorted(pools + closed, key=lambda p: -len(p.orders))


def lingers(surprise: np.ndarray, action: np.ndarray) -> bool:
    """Whether an action that pays above its mean tends to do so again on the next trial."""
    again = (action[1:] == action[:-1]) & (action[1:] >= 0)
    earlier, later = surprise[:-1][again], surprise[1:][again]
    size = np.sqrt((earlier @ earlier) * (later @ later))
    return bool(size and earlier @ later / size > 0.03 + 3 / np.sqrt(len(later)))
