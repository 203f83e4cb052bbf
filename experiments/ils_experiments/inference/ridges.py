"""Steps along a ridge that a model declares, on which its likelihood is flat or nearly so."""

from typing import Any

import numpy as np

from ils_experiments.inference.problem import Problem


def has_ridge(problem: Problem) -> bool:
    """Whether the model declares one, and every parameter that changes along it is free."""
    if not hasattr(problem.model, "along_ridge"):
        return False
    model: Any = problem.build(problem.values(np.zeros(problem.size)), ())
    return set(model.along_ridge(0.0)[0]) <= set(problem.bounds)


@np.errstate(all="ignore")
def along_ridge(problem: Problem, z: np.ndarray, amount: np.ndarray) -> tuple[np.ndarray, ...]:
    """The new z of (d, chains, rows), and each row's log Jacobian: -inf if it left the bounds."""
    model: Any = problem.build(problem.values(z.transpose(1, 2, 0)), amount.shape)
    (values, log_jacobian), new = model.along_ridge(amount), z.copy()
    for index, (name, (low, high)) in enumerate(problem.bounds.items()):
        if name in values:
            new[index] = problem.points((values[name] - low) / (high - low))
    log_jacobian = log_jacobian + 2 * np.log(np.cosh(new / 2) / np.cosh(z / 2)).sum(axis=0)
    inside = np.isfinite(log_jacobian) & (np.maximum(abs(z), abs(new)) < problem.limit).all(axis=0)
    return np.where(inside, new, z), np.where(inside, log_jacobian, -np.inf)
