"""Whether a user's own model can play and be fitted."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from ils_agents import Context
from ils_agents.catalogue import ModelLike
from ils_experiments.inference.design import pose
from ils_experiments.inference.soundness import check_thoroughly
from ils_experiments.output.files import run_record
from ils_experiments.output.result import Contents, Result
from ils_gym import make_task


def check_model(
    model: ModelLike,
    task: str = "ILS/IowaGambling-v0",
    *,
    task_settings: Mapping[str, Any] | None = None,
) -> Result:
    """The checks that `model` passes on `task`. The first that it fails raises `InputError`."""
    record = run_record("check", locals())
    rules = make_task(task, **task_settings or {})
    (problem,) = pose([model], Context.of(rules))
    name, passed = problem.model.name, check_thoroughly(problem, rules)
    return Result.of(
        Contents(
            f"Checks of {name}",
            record,
            {"checks": pd.DataFrame({"model": name, "passed": passed})},
            findings=lambda _: [f"{name} {check}." for check in passed],
        )
    )
