"""Each trial's model-derived values, for use as regressors."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ils_agents import Model
from ils_agents.choice import softmax
from ils_agents.likelihood import Choices, replay
from ils_experiments.data.reading import Trials
from ils_experiments.inference.estimates import Estimates
from ils_experiments.workflows.fit.predictive import identities
from ils_gym import Task


def regressor_table(trials: Trials, task: Task, fits: Sequence[Estimates]) -> pd.DataFrame:
    """A row per model and answered trial. Values are those held when the choice was made."""
    rows = identities(trials).loc[trials.table["person"]].reset_index(drop=True)
    rows[["trial", "action"]] = trials.table[["trial", "action"]].to_numpy()
    frames = []
    for fit in fits:
        first_rows = np.cumsum(fit.sample.lengths) - fit.sample.lengths
        pieces = []
        for who, choices in fit.sample.parts:
            fitted = np.flatnonzero(~fit.failed[who])
            if fitted.size:
                people, own = who[fitted], choices.of(fitted)
                model = fit.problem.build(fit.values[people], people.shape)
                trial = np.arange(len(own.action))[:, None]
                played = trial < own.lengths
                columns = {k: x[played] for k, x in _signals(model, own, task).items()}
                pieces.append(pd.DataFrame(columns, (first_rows[people] + trial)[played]))
        if pieces:
            named = rows.assign(model=fit.problem.model.name)
            signals = pd.concat(pieces).rename(columns={name: f"model_{name}" for name in named})
            frames.append(named.join(signals, how="inner"))
    return pd.concat([frame.sort_index() for frame in frames], ignore_index=True)


@np.errstate(all="ignore")
def _signals(model: Model, choices: Choices, task: Task) -> dict[str, np.ndarray]:
    """Columns of (trials, people). A value per action has one for each, and one for the chosen."""
    columns: dict[str, list[np.ndarray]] = defaultdict(list)
    for state, trial, logits in replay(model, choices):
        own = {"model_p" if k == "p" else k: x for k, x in model.signals(state, trial).items()}
        for name, signal in ({"p": softmax(logits)} | own).items():
            if np.ndim(signal) <= 1:
                columns[name].append(model.per_person(signal))
            elif np.shape(signal)[:-1] == logits.shape[:-1]:
                by_action = model.per_action(signal)
                columns[f"{name}_chosen"].append(by_action[trial.action, range(len(trial.action))])
                for label, values in zip(task.action_labels, by_action, strict=True):
                    columns[f"{name}_{label}"].append(values)
    return {name: np.array(values) for name, values in columns.items()}
