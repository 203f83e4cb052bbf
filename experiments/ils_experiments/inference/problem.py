"""A model's likelihood as a function of its free parameters."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ils_agents import Context, Model
from ils_agents.likelihood import Choices, log_probabilities

IMPOSSIBLE = 1e29  # an nll this large stands for a choice of probability 0
_BATCH = 40_000  # actions × candidates × people at once; larger batches gain nothing
_OVERHEAD = 3_000  # Python's loop over a batch's trials costs as much as this many more
_STEP = 1e-6


@dataclass(frozen=True)
class Problem:
    """Searches run on points z, with value = low + (high − low)·sigmoid(z).

    Near a bound that scale is logarithmic, which straightens the ridges where a small learning
    rate trades off against a large sensitivity. With a finite `limit`, the sigmoid is stretched
    so that z = ±limit is exactly the bound.
    """

    model: type[Model]
    context: Context
    bounds: dict[str, tuple[float, float]]  # of the free parameters
    fixed: dict[str, float] = field(default_factory=dict)
    limit: float = 5.5

    @property
    def size(self) -> int:
        return len(self.bounds)

    @property
    def box(self) -> np.ndarray:
        """The low bounds and the high bounds."""
        return np.reshape(list(self.bounds.values()), (-1, 2)).T

    def values(self, points: np.ndarray) -> np.ndarray:
        low, high = self.box
        share = (np.tanh(points / 2) / np.tanh(self.limit / 2) + 1) / 2
        return np.asarray(np.clip(low + (high - low) * share, low, high))

    def points(self, shares: np.ndarray) -> np.ndarray:
        """The points that lie these shares of the way from each low bound to its high one."""
        return np.asarray(2 * np.arctanh((2 * shares - 1) * np.tanh(self.limit / 2)))

    def build(
        self, values: np.ndarray, batch: tuple[int, ...], context: Context | None = None
    ) -> Model:
        """The model, from `values` that have the free parameters on their last axis."""
        free = dict(zip(self.bounds, np.moveaxis(values, -1, 0).copy(), strict=True))
        return self.model(context or self.context, batch, **free, **self.fixed)

    def nll(self, values: np.ndarray, choices: Choices) -> np.ndarray:
        """(candidates, people), from `values` of (candidates, people or 1, parameters)."""
        people = np.arange(choices.people)
        nll = -self._summarise(sum, len(values), values, choices, people)
        return np.where(np.isnan(nll), np.inf, nll)

    @np.errstate(all="ignore")
    def derivatives(
        self, choices: Choices, points: np.ndarray, people: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each point's nll for its person, the gradient, and a rough Hessian.

        That Hessian sums each trial's gradient times itself (Berndt, Hall, Hall and Hausman
        1974), and needs no more evaluations than the gradient does.
        """
        size = self.size
        steps = np.where(points > 0, -_STEP, _STEP)  # away from the nearer bound
        probes = self.values(points + np.eye(size + 1, size, -1)[:, None] * steps)
        sums = self._summarise(_sums_and_products, 1 + size + size**2, probes, choices, people).T
        nll, probed, products = -sums[:, 0], -sums[:, 1 : size + 1], sums[:, size + 1 :]
        hessian = products.reshape(-1, size, size) / (steps[:, :, None] * steps[:, None])
        return nll, (probed - nll[:, None]) / steps, hessian

    @np.errstate(all="ignore")  # wide bounds and users' models may overflow: those points lose
    def _summarise(
        self,
        summary: Callable[[Iterator[np.ndarray]], Any],
        rows: int,
        values: np.ndarray,
        choices: Choices,
        people: np.ndarray,
    ) -> np.ndarray:
        """A summary of each person's log probabilities, or NaN where the model fails on them."""
        games, counts = choices.games_of(people)
        owner = np.arange(len(people)).repeat(counts)
        result = np.full((rows, len(games)), np.nan)
        waiting = batches(choices.lengths[games], len(values) * self.context.n_actions)
        while waiting:
            some = waiting.pop()
            own = values if values.shape[1] == 1 else values[:, owner[some]]
            try:
                model = self.build(own, (len(values), len(some)), choices.context)
                result[:, some] = summary(log_probabilities(model, choices.only(games[some])))
            except MemoryError:
                raise
            except Exception:  # whatever a model raises for one person must not cost the others
                waiting += np.array_split(some, 2) if len(some) > 1 else []
        return np.add.reduceat(result, np.cumsum(counts) - counts, axis=1)


def batches(lengths: np.ndarray, width: int, most: int = _BATCH) -> list[np.ndarray]:
    """Games to score together, where each takes `width` numbers, and a batch about `most`.

    A batch runs to its longest game, so it is cut wherever that saves more than it costs.
    """
    waiting, found = [np.argsort(lengths, kind="stable")], []
    while waiting:
        games = waiting.pop()
        own = lengths[games]
        saved = (own[-1] - own) * np.arange(1, len(own) + 1) * width - own * _OVERHEAD
        if saved.max() > 0:
            waiting += np.split(games, [saved.argmax() + 1])
        else:
            found += np.array_split(games, min(len(games), -(-len(games) * width // most)))
    return found


def _sums_and_products(trials: Iterator[np.ndarray]) -> np.ndarray:
    """Summed trial by trial, so that the padding for other people's trials changes no bit."""
    sums: Any = 0
    products: Any = 0
    for log_p in trials:
        change = log_p[1:] - log_p[0]
        sums += log_p
        products += change[:, None] * change
    return np.concatenate([sums, *products])
