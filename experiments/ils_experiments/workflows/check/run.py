"""Whether a user's own model can play and be fitted."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ils_agents.catalogue import ModelLike
from ils_experiments.inference.design import binned_context, pose
from ils_experiments.inference.soundness import check_thoroughly
from ils_experiments.output.files import run_record
from ils_experiments.output.result import Contents, Result
from ils_gym import InputError, make_task
from ils_gym.checks import as_list


def check_model(
    model: ModelLike,
    task: str = "ILS/IowaGambling-v0",
    *,
    task_settings: Mapping[str, Any] | None = None,
    cues: str | Sequence[str] = (),
) -> Result:
    """The checks that `model` passes on `task`. The first that it fails raises `InputError`.

    `cues` names any that the model needs and the task does not show. They are given as 0 or 1.
    """
    record = run_record("check", locals())
    rules = make_task(task, **task_settings or {})
    shown = dict.fromkeys([*rules.cues, *as_list(cues)], np.array([0.0, 1.0]))
    problem, *others = pose([model], replace(binned_context(rules), cues=tuple(shown)))
    if others:
        raise InputError("Name one model to check.")
    name, passed = problem.model.name, check_thoroughly(problem, rules, shown)
    return Result.of(
        Contents(
            f"Checks of {name}",
            record,
            {"checks": pd.DataFrame({"model": name, "passed": passed})},
            findings=lambda _: [f"{name} {check}." for check in passed],
        )
    )
