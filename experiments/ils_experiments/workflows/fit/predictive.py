"""Predictive checks: fitted people play what the real ones played (Palminteri et al. 2017)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy

from ils_experiments.evaluation import measures
from ils_experiments.inference.estimates import Estimates
from ils_experiments.inference.free_play import play_games
from ils_experiments.jobs.parallel import Workers
from ils_experiments.workflows.fit.fitted import Fitted
from ils_experiments.workflows.fit.regressors import choice_probabilities

REPEATS = 20
_GAMES_AT_ONCE, _TRIALS_AT_ONCE = 200, 60_000


class Prediction(NamedTuple):
    """NaN for a person who was left out."""

    shares: np.ndarray  # (people, blocks, actions)
    measures: np.ndarray  # (people, repeats, blocks, measures)


@dataclass(frozen=True)
class Checks:
    fitted: Fitted

    @cached_property
    def why_not_free(self) -> str:
        """Why the checks look only one step ahead, if they do."""
        study = self.fitted.study
        tasks = [task for task in study.played.tasks if task]
        if not tasks:
            return study.played.reasons[0]
        if study.data.forced is not None and study.data.forced.any():
            return "the task has no forced trials"
        if unshown := set(study.context.cues).difference(*(task.cues for task in tasks)):
            return f"the task does not show the cue {min(unshown)}"
        return ""

    @cached_property
    def observed(self) -> measures.Tally:
        study = self.fitted.study
        return measures.of_dataset(study.data, tasks=study.played.measured_by)

    @cached_property
    def predictions(self) -> dict[str, Prediction]:
        predict = self._one_step_ahead if self.why_not_free else self._free_play
        return {name: predict(fit) for name, fit in self.fitted.players.items()}

    def shares_table(self) -> pd.DataFrame:
        """Each action's share, by model, person and block."""
        data, frames = self.fitted.study.data, []
        observed = self._shares(np.eye(len(data.action_labels))[data.table["action"]])
        for name, (predicted, _) in self.predictions.items():
            checked = ~np.isnan(predicted).all(axis=(1, 2), keepdims=True)
            person, block, action = cells = np.nonzero(checked & ~np.isnan(observed))
            columns: dict[str, Any] = {"model": name, "block": block + 1, "action": action}
            columns |= {"observed": observed[cells], "predicted": predicted[cells]}
            frames.append(data.identities.iloc[person].assign(**columns).round(4))
        return pd.concat(frames, ignore_index=True)

    def behaviour_table(self) -> pd.DataFrame:
        """The task's measures, by model, group and block."""
        observed, frames = self.observed.by_block, []
        blocks = range(1, observed.shape[1] + 1)
        cells = pd.MultiIndex.from_product(
            [blocks, self.observed.names], names=["block", "measure"]
        )
        for name, (_, predicted) in self.predictions.items():
            checked = ~np.isnan(predicted).all(axis=(1, 2, 3))
            for cohort, members in self.fitted.study.cohorts():
                who = checked & members
                frame = _summary(observed[who], predicted[who]).set_axis(cells).reset_index()
                frames.append(pd.DataFrame({"model": name, "group": cohort} | dict(frame)))
        return pd.concat(frames).query("people > 0").reset_index(drop=True)

    def _shares(self, weights: np.ndarray) -> np.ndarray:
        """The mean of (trials, actions) over each person's free choices in each block."""
        data = self.fitted.study.data
        cells = data.table["person"], (data.table["game_trial"] - 1) // self.observed.block
        sums = np.zeros((*self.observed.sums.shape[:2], weights.shape[1]))
        np.add.at(sums, cells, weights if data.forced is None else weights * ~data.forced[:, None])
        return _ratio(sums, sums.sum(axis=2, keepdims=True))

    def _one_step_ahead(self, fit: Estimates) -> Prediction:
        study, chances = self.fitted.study, choice_probabilities(fit)
        tasks = study.played.measured_by
        expected = measures.of_dataset(study.data, tasks=tasks, probabilities=chances)
        return Prediction(self._shares(chances), expected.by_block[:, None])

    def _free_play(self, fit: Estimates) -> Prediction:
        study, observed = self.fitted.study, self.observed
        people, blocks, _ = observed.sums.shape
        draws = fit.posterior.people_values(REPEATS) if fit.posterior else [fit.values] * REPEATS
        values = np.stack(list(draws), axis=1)
        parts, owners = [], []
        for number, who, lengths in self._batches(fit):
            setting = fit.problem, study.context_of(who[0]), study.played.tasks[who[0]]
            games = np.concatenate(values[who]), lengths.repeat(REPEATS)
            parts.append((*setting, *games, observed.block, [self.fitted.seed, number]))
            owners.append((who.repeat(REPEATS), np.tile(np.arange(REPEATS), len(who))))

        sums, counts = np.zeros((2, people, REPEATS, blocks, len(observed.names)))
        chosen = np.zeros((people, blocks, study.context.n_actions))
        # Free play is about a hundredth of a fit, so it is not worth starting workers for.
        pool = self.fitted.pool if len(self.fitted.fits) > 1 else Workers()
        played = pool.map(play_games, parts, "Predictive checks")
        for owner, game in zip(owners, played, strict=True):
            if game is None:
                continue
            tally, actions = game
            reached = actions.shape[1]
            np.add.at(chosen[:, :reached], owner[0], actions)
            for place, name in enumerate(tally.names):
                column = observed.names.index(name)
                np.add.at(sums[:, :, :reached, column], owner, tally.sums[..., place])
                np.add.at(counts[:, :, :reached, column], owner, tally.counts[..., place])
        return Prediction(_ratio(chosen, chosen.sum(axis=2, keepdims=True)), _ratio(sums, counts))

    def _batches(self, fit: Estimates) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Games of one task, a few at a time: the first one's number, their players and lengths."""
        data, tasks = self.fitted.study.data, self.fitted.study.played.tasks
        games = data.table.groupby(list(data.table.filter(["person", "game"])), observed=True)
        who, lengths = games["person"].first().to_numpy(), games["game_trial"].max().to_numpy()
        can_play = ~fit.failed & [task is not None for task in tasks]
        kind = np.where(can_play, pd.factorize(np.array(list(map(id, tasks))))[0], -1)[who]
        for own in (np.flatnonzero(kind == number) for number in np.unique(kind[kind >= 0])):
            size = np.clip(_TRIALS_AT_ONCE // lengths[own].max(), 1, _GAMES_AT_ONCE)
            for some in np.split(own, range(size, len(own), size)):
                yield int(some[0]), who[some], lengths[some]


def _ratio(sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return np.asarray(sums / np.where(counts > 0, counts, np.nan))


def _summary(observed: np.ndarray, predicted: np.ndarray) -> pd.DataFrame:
    """Means over people, with a row for each block and measure."""
    cells = int(np.prod(observed.shape[1:]))
    people = pd.DataFrame(observed.reshape(-1, cells))
    means = _ratio(np.nansum(predicted, axis=0), (~np.isnan(predicted)).sum(axis=0))
    repeats = pd.DataFrame(means.reshape(-1, cells))
    if len(repeats) > 1:  # where one more repeat would fall
        band = _reach(repeats).mul((repeats.count() + 1) ** 0.5)
    else:  # one step ahead, only the errors show how far off chance could take it
        band = _reach(people - predicted.reshape(-1, cells))
    table = pd.DataFrame({"people": people.count()})
    for name, own, reach in (("observed", people, _reach(people)), ("predicted", repeats, band)):
        mean = own.mean()
        table[name], table[f"{name}_low"], table[f"{name}_high"] = mean, mean - reach, mean + reach
    return table


def _reach(values: pd.DataFrame) -> "pd.Series[float]":
    """Half the width of each column's mean's 95% interval."""
    reach: pd.Series[float] = values.sem() * scipy.special.stdtrit(values.count() - 1, 0.975)
    return reach
