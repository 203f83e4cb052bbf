"""What can be said of a sample of people."""

from typing import Any

import numpy as np

from ils_experiments.data.dataset import Dataset


def margin(sd: Any, people: Any) -> Any:
    """Half the width of Student's 95% interval for a mean. NaN for fewer than two people."""
    from scipy.special import stdtrit

    return stdtrit(people - 1, 0.975) * sd / np.sqrt(np.maximum(people, 1))


def simulated_note(dataset: Dataset) -> list[str]:
    count = dataset.simulated.sum()
    return [f"Simulated participants, going by their ids: {count:,}."] if count else []
