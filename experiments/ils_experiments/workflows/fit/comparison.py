"""comparison.csv: the models in one order, which no one person can decide."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy

from ils_experiments.inference.estimates import Z_95
from ils_experiments.inference.network import NETWORK, per_choice
from ils_experiments.workflows.fit.fitted import Fitted

MOST_FAILURES = 0.2  # past this share of people, the model is left out, and the people stay
_TIE = 1e-3  # in log evidence
_LEVEL = 0.05


@dataclass(frozen=True)
class _Totals:
    """fits.csv, summed over each participant's sessions."""

    sums: pd.DataFrame  # indexed by model and participant

    def __getitem__(self, column: str) -> pd.DataFrame:
        """Participants by models."""
        table: pd.DataFrame = self.sums[column].unstack("model", sort=False)
        return table


def comparison_table(fitted: Fitted, fits: pd.DataFrame) -> pd.DataFrame:
    """A row per model, best first, over the people whom all of those models could fit."""
    totals = _totals(fitted, fits)
    table = totals["nll"].count().rename("people").to_frame()
    table.insert(0, "parameters", pd.Series(_sizes(fitted), dtype="Int64"))
    for name in ("nll", "aic", "bic"):
        table[name] = totals[name].sum(min_count=1)
    if "new_people_nll" in fits:
        table = table.join(_new_people(totals, np.log(fitted.study.context.n_actions)))
    if fitted.method == "hierarchical" and fitted.fits:
        table = table.join(_sampling(fitted, totals["nll"].index))
    if fitted.held_out:
        table = table.join(_held_out(totals))

    evidence = totals["log_evidence"] if "log_evidence" in fits else -totals["bic"] / 2
    evidence = evidence.drop(columns=NETWORK, errors="ignore")
    if evidence.shape[1] > 1:
        table = table.join(_selection(evidence))
        if "new_people_nll" not in table:
            table = table.join(_ranks(evidence))
    order = [name for name in ("new_people_nll", "mean_rank", "bic") if name in table]
    return table.sort_values(order, kind="stable").reset_index(names="model")


def _sizes(fitted: Fitted) -> dict[str, int]:
    return {name: fit.problem.size for name, fit in fitted.fits.items()}


def _totals(fitted: Fitted, fits: pd.DataFrame) -> _Totals:
    who = fitted.study.participant
    fits = fits.assign(participant=np.resize(who, len(fits)))
    if "new_people_nll" in fits:
        fits["new_people_nll"] *= fits["n_trials"]
    failed = fits.groupby(["participant", "model"])["failed"].any().unstack()
    usable = failed.loc[:, failed.mean() <= max(MOST_FAILURES, failed.mean().min())]
    common = ~usable.any(axis=1)
    if not common.any():
        usable, common = usable.iloc[:, :1], ~usable.iloc[:, 0]
    kept = fits[fits["model"].isin(usable.columns) & fits["participant"].map(common)]
    scores = kept.filter(regex="^(n_trials|nll|aic|bic|log_evidence|new_people_nll|holdout_.*)$")
    by_person = scores.select_dtypes("number").groupby([kept["model"], kept["participant"]])
    return _Totals(by_person.sum(min_count=1).loc[kept["model"].unique()])


def _new_people(totals: _Totals, chance: float) -> pd.DataFrame:
    """Each model's score, and how far it is behind the best cognitive model, person by person."""
    nll, trials = totals["new_people_nll"], totals["n_trials"].iloc[:, 0].to_numpy()
    rivals = nll.drop(columns=NETWORK, errors="ignore")
    best = nll[NETWORK if rivals.empty else rivals.sum().idxmin()]
    rows = {
        name: (*per_choice(own.to_numpy(), trials), *per_choice((own - best).to_numpy(), trials))
        for name, own in nll.items()
    }
    columns = [f"new_people_{name}" for name in ("nll", "se", "difference", "difference_se")]
    table = pd.DataFrame.from_dict(rows, "index", columns=columns)
    table["clearly_behind"] = table[columns[2]] > Z_95 * table[columns[3]] + 1e-9
    gain = chance - table["new_people_nll"]
    if NETWORK in gain:
        table["gap_closed"] = gain / gain[NETWORK] if gain[NETWORK] > 0 else np.nan
    return table


def _sampling(fitted: Fitted, participants: "pd.Index[int]") -> pd.DataFrame:
    common = np.isin(np.unique(fitted.study.participant), participants)
    posteriors = {name: fit.posterior for name, fit in fitted.fits.items() if fit.posterior}
    rows = {
        name: (own.ibic(common), own.sweeps, own.converged, (own.pareto_k[common] > 0.7).sum())
        for name, own in posteriors.items()
    }
    columns = ["ibic", "sweeps", "converged", "influential_people"]
    table = pd.DataFrame.from_dict(rows, "index", columns=columns)
    return table.astype({"converged": "boolean" if fitted.network else bool})


def _held_out(totals: _Totals) -> pd.DataFrame:
    log_likelihood = totals["holdout_ll"].where(totals["holdout_trials"] > 0)
    gain = (log_likelihood - totals["holdout_chance"]).round(9) + 0.0
    columns = {"holdout_ll": log_likelihood.sum(min_count=1), "holdout_gain": gain.mean()}
    columns["holdout_median_gain"] = gain.median()
    return pd.DataFrame(columns | {"beats_chance": (gain > 0).sum() / gain.count()})


def _selection(evidence: pd.DataFrame) -> pd.DataFrame:
    from ils_experiments.inference.selection import select  # imports SciPy's integrators

    selection = select(evidence.to_numpy().T)
    best = evidence.ge(evidence.max(axis=1) - _TIE, axis=0)
    shares = best.div(best.sum(axis=1), axis=0).sum()
    return pd.DataFrame(
        {
            "best_for": pd.to_numeric(shares, downcast="integer"),
            "frequency": selection.alpha / selection.alpha.sum(),
            "protected_exceedance": selection.protected_exceedance,
            "omnibus_risk": selection.omnibus_risk,
        }
    )


def _ranks(evidence: pd.DataFrame) -> pd.DataFrame:
    """Each person ranks the models. A sign test sets each model against the first."""
    lead = evidence.to_numpy()[:, :, None] - evidence.to_numpy()[:, None]
    wins = (lead > _TIE).sum(axis=0)  # the people for whom the row's model beats the column's
    mean_rank = (len(wins) + 1) / 2 + (wins.T - wins).sum(axis=1) / (2 * len(evidence))
    first = np.lexsort((-evidence.sum(), mean_rank))[0]
    better, worse = wins[:, first], wins[first]
    columns = {"mean_rank": mean_rank, "better_than_first": better, "worse_than_first": worse}
    clearly = 2 * scipy.special.bdtr(better, better + worse, 0.5) < _LEVEL
    return pd.DataFrame(columns | {"clearly_behind": clearly}, evidence.columns)
