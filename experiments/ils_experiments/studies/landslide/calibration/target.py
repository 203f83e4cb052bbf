"""What is known of the people in one condition."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ils_experiments.data.published import LANDSLIDE_PEOPLE
from ils_gym import CONDITIONS, InputError, Task, make_task
from ils_gym.checks import unknown

BLOCKS = 6
MAX_ROUNDS = 1000
CLOSE = 0.02  # a model matches a mean ratio if it comes this near


@dataclass(frozen=True)
class Target:
    condition: str
    task: Task
    # The mean ratio: one value for each round, a single value for all of them, or none.
    curve: np.ndarray | None = None
    ratios: np.ndarray | None = None  # (people, rounds), NaN where a person has no ratio

    @property
    def has_curve(self) -> bool:
        return self.curve is not None and len(self.curve) > 1

    @property
    def people(self) -> int:
        """How many took part. Where the data does not say, as many as in the paper."""
        if self.ratios is not None:
            return len(self.ratios)
        return LANDSLIDE_PEOPLE.get(self.condition, LANDSLIDE_PEOPLE["medium"])

    @property
    def sampling_variance(self) -> float:
        """The SSD1 that chance alone puts between this curve and the true one; 0 if unknown."""
        if self.ratios is None:
            return 0
        if self.people == 1:
            return 1 / 12  # as if people's ratios were spread evenly
        counts = np.isfinite(self.ratios).sum(axis=0)
        return float(np.mean(np.nanvar(self.ratios, axis=0) / np.maximum(counts - 1, 1)))

    @property
    def tolerance(self) -> float:
        """The SSD1 that the data cannot tell from 0: two standard errors, or 0.01 if more."""
        return max(0.01**2, 4 * self.sampling_variance)


def landslide_task(name: str, settings: dict[str, Any]) -> Task:
    """The task of this id, refused unless calibration can use it."""
    if not make_task(name).invests:
        raise unknown("landslide task", name, CONDITIONS.values())
    task = make_task(name, **settings)
    if not task.n_actions:
        raise InputError(
            "The models choose among bins, even where people typed amounts. Leave out continuous."
        )
    if not 2 <= task.horizon <= MAX_ROUNDS:
        raise InputError(f"Calibration takes 2 to {MAX_ROUNDS:,} rounds, not {task.horizon:,}.")
    return task


def by_block(ratios: np.ndarray) -> np.ndarray:
    """Means over the last axis: of each block of rounds, and then of all rounds."""
    blocks = np.array_split(ratios, min(BLOCKS, ratios.shape[-1]), axis=-1)
    with np.errstate(invalid="ignore"):  # NaN for someone who had left
        means = [np.nansum(b, axis=-1) / np.isfinite(b).sum(axis=-1) for b in (*blocks, ratios)]
    return np.stack(means, axis=-1)
