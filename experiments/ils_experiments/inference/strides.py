"""Random steps for the group-level numbers, along the directions in which they mix slowest."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

ACCEPTED = 0.35  # the share of proposals that step sizes aim for
_LAG = 10  # sweeps


class Step(NamedTuple):
    theta: np.ndarray
    rigid: np.ndarray  # (chains, sets): whether people keep their standard scores in the group
    kind: np.ndarray  # (chains, sets, 2, directions): 1 for the step that was taken


@dataclass(frozen=True)
class Strides:
    """For sets of columns of theta that can be accepted apart from each other, such as groups.

    Each direction is tried in two ways. People either stay where their choices pin them, or move
    rigidly with their group, which follows ridges where parameters multiply.
    """

    columns: np.ndarray  # (sets, n)
    owner: np.ndarray  # the set that each row depends on
    directions: np.ndarray  # (sets, directions, d × n), each one posterior SD long
    slowness: np.ndarray  # (sets, directions)
    size: np.ndarray  # (sets, 2, directions)

    @classmethod
    def first(cls, columns: np.ndarray, owner: np.ndarray, parameters: int) -> Self:
        sets, width = len(columns), parameters * columns.shape[1]
        directions = np.tile(0.2 * np.eye(width), (sets, 1, 1))
        return cls(
            columns, owner, directions, np.ones((sets, width)), np.full((sets, 2, width), 0.5)
        )

    def propose(self, theta: np.ndarray, rng: np.random.Generator) -> Step:
        (parameters, chains, _), (sets, width) = theta.shape, self.slowness.shape
        way_share = self.size**2 / (self.size**2).sum(axis=1, keepdims=True)
        below = (self.slowness[:, None] ** 2 * way_share).reshape(sets, -1).cumsum(axis=1)
        kind = (below < rng.random((chains, sets, 1)) * below[:, -1:]).sum(axis=-1)
        (rigid, direction), each = np.divmod(kind, width), np.arange(sets)
        length = rng.choice([-1, 1], kind.shape) * rng.uniform(0.5, 1.5, kind.shape)
        steps = (
            self.directions[each, direction]
            * (self.size[each, rigid, direction] * length)[..., None]
        )
        theta = theta.copy()
        theta[..., self.columns] += steps.reshape(chains, sets, parameters, -1).transpose(
            2, 0, 1, 3
        )
        return Step(theta, rigid == 1, np.eye(2 * width)[kind].reshape(chains, sets, 2, width))

    def tuned(self, theta: np.ndarray, accepted: np.ndarray, tried: np.ndarray) -> Self:
        """From a stage's draws of (sweeps, d, chains, columns), and its counts of each kind."""
        sets, width = self.slowness.shape
        draws = (
            theta[..., self.columns].transpose(3, 1, 4, 0, 2).reshape(sets, width, len(theta), -1)
        )
        lag = min(_LAG, len(theta) // 2)
        total = _covariance(draws - draws.mean(axis=(2, 3), keepdims=True))
        moved = _covariance(draws[:, :, lag:] - draws[:, :, :-lag])
        # Independent components, by how little they move in a few sweeps.
        root = np.linalg.cholesky(total)
        speed, axes = np.linalg.eigh(np.linalg.solve(root, np.linalg.solve(root, moved).mT))
        size = np.minimum(self.size * np.exp(2 * (accepted - ACCEPTED * tried) / (tried + 3)), 3)
        directions = np.ascontiguousarray((root @ axes).mT)
        return replace(self, directions=directions, slowness=1 / (speed + 0.02), size=size)


def _covariance(draws: np.ndarray) -> np.ndarray:
    flat = draws.reshape(*draws.shape[:2], -1)
    return np.asarray(flat @ flat.mT / flat.shape[-1] + 1e-8 * np.eye(flat.shape[1]))
