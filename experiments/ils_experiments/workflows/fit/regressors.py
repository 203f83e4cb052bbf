"""Each trial's model-derived values, for use as regressors."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ils_agents import Model
from ils_agents.choice import softmax
from ils_agents.likelihood import Choices, replay
from ils_experiments.inference.estimates import Estimates
from ils_experiments.workflows.fit.fitted import Fitted


def regressor_table(fitted: Fitted) -> pd.DataFrame:
    """A row per model and answered trial. Values are those held when the choice was made."""
    data, frames = fitted.study.data, []
    rows = data.identities.loc[data.table["person"]].reset_index(drop=True)
    rows = rows.join(data.table.filter(["trial", "game", "forced", "action"]))
    for name, fit in fitted.fits.items():
        pieces = []
        for model, choices, places in _replays(fit):
            signals = _signals(model, choices, data.action_labels)
            pieces.append(pd.DataFrame({k: x[choices.played] for k, x in signals.items()}, places))
        if pieces:
            named = rows.assign(model=name)
            table = pd.concat(pieces).rename(columns={own: f"model_{own}" for own in named})
            frames.append(named.join(table, how="inner").sort_index())
    return pd.concat(frames, ignore_index=True)


@np.errstate(all="ignore")
def choice_probabilities(fit: Estimates) -> np.ndarray:
    """(trials, actions), after each person's real history. NaN where their fit failed."""
    trials = sum(choices.lengths.sum() for _, choices in fit.sample.parts)
    chances = np.full((trials, fit.problem.context.n_actions), np.nan)
    for model, choices, places in _replays(fit):
        each = np.array([softmax(logits).T for _, _, logits in replay(model, choices)])
        chances[places] = each[choices.played]
    return chances


def _replays(fit: Estimates) -> Iterator[tuple[Model, Choices, np.ndarray]]:
    """Fitted people with their games, and the row of the data that each played trial is in."""
    for who, choices in fit.sample.parts:
        fitted = np.flatnonzero(~fit.failed[who])
        if fitted.size:
            own = choices.of(fitted)
            assert own.rows is not None
            values = fit.values[who[fitted]][own.player]
            yield (
                fit.problem.build(values, own.lengths.shape, own.context),
                own,
                own.rows[own.played],
            )


@np.errstate(all="ignore")
def _signals(model: Model, choices: Choices, labels: Sequence[str]) -> dict[str, np.ndarray]:
    """Columns of (trials, games). A value per action has one for each, and one for the chosen."""
    columns: dict[str, list[np.ndarray]] = defaultdict(list)
    for state, trial, logits in replay(model, choices):
        own = {"model_p" if k == "p" else k: x for k, x in model.signals(state, trial).items()}
        for name, signal in ({"p": softmax(logits)} | own).items():
            if np.ndim(signal) <= 1:
                columns[name].append(model.per_person(signal))
            elif np.shape(signal)[:-1] == logits.shape[:-1]:
                by_action = model.per_action(signal)
                columns[f"{name}_chosen"].append(by_action[trial.action, range(len(trial.action))])
                for label, values in zip(labels, by_action, strict=True):
                    columns[f"{name}_{label}"].append(values)
    return {name: np.array(values) for name, values in columns.items()}
