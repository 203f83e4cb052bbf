"""What a fit found, in a few plain sentences."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from ils_agents.networks.model import NetworkModel
from ils_experiments.data.reading.notes import count
from ils_experiments.inference.network import ENOUGH_PEOPLE, NETWORK
from ils_experiments.output.result import Tables
from ils_experiments.workflows.fit.fitted import Fitted
from ils_experiments.workflows.fit.predictive import Checks
from ils_gym import words

_MOST_NAMED = 3  # in one paragraph
_INTERVAL = "95% interval "


def findings(checks: Checks, tables: Tables) -> list[str]:
    fitted, ranking = checks.fitted, tables["comparison"].set_index("model")
    models = ranking.drop(index=NETWORK, errors="ignore")
    paragraphs = [_scope(fitted)]
    if len(models):
        verdict = _conclusion if len(models) > 1 else _against_chance
        paragraphs += [chain(verdict(fitted, models), _trained_before(fitted))]
    paragraphs += [_ceiling(fitted, ranking, tables)]
    paragraphs += [_behaviour(checks, tables, (models if len(models) else ranking).index[0])]
    if (models["parameters"] > 0).any():
        model = models.index[models["parameters"] > 0][0]
        paragraphs += [_group_differences(fitted, tables, model)]
        paragraphs += [_effects(fitted, tables, model), _reliability(tables, model)]
    paragraphs += [_not_converged(models, tables), _failures(tables["fits"], ranking)]
    return [text for text in map(" ".join, paragraphs) if text]


def listed(names: Any) -> str:
    return words.listed(list(names), "and")


def _people(number: int, kind: str = "") -> str:
    return count(number, f"{kind}person", f"{kind}people")


def with_interval(value: float, low: float, high: float, label: str = "") -> str:
    """All three to the precision that the interval's width deserves."""
    if np.isnan(value):
        return ""
    if not high > low:
        return f"{value:.3g}".replace("-", "−")
    layout = f"z,.{np.clip(1 - int(np.floor(np.log10(high - low))), 0, 8)}f"
    return f"{value:{layout}} ({label}{low:{layout}} to {high:{layout}})".replace("-", "−")


def _scope(fitted: Fitted) -> Iterator[str]:
    study, models = fitted.study, len(fitted.fits) + bool(fitted.network)
    kind = "simulated " if study.data.simulated.all() else ""
    how = "hierarchically" if fitted.method == "hierarchical" else "by maximum likelihood"
    yield (
        f"{count(models, 'model was', 'models were')} fitted "
        f"{f'{how} ' if fitted.fits else ''}to {count(study.sample.lengths.sum(), 'choice')} of "
        f"{_people(study.participant.max() + 1, kind)}"
        f"{f', over {len(study.sessions)} sessions' if study.sessions else ''}."
    )
    if study.data.simulated.any() and not kind:
        yield f"{study.data.simulated.sum():,} of them are simulated."
    if study.doubt:
        yield "The ranking counts each id once for each condition, and groups are not compared."
        yield study.doubt


def _conclusion(fitted: Fitted, models: pd.DataFrame) -> Iterator[str]:
    (first, second), (best, next_best) = models.index[:2], (models.iloc[0], models.iloc[1])
    settled = models.get("converged", pd.Series(True, models.index)).astype(bool)
    if not settled[first]:
        yield f"No model is named best, since the fit of {first}, which leads, has not converged."
        return
    if "new_people_nll" in models:
        among = "Leaving the network aside, " if fitted.network else ""
        among = among if settled.all() else "Of the models that converged, "
        score = best["new_people_nll"]
        yield f"{among}{first} predicts new people best, at {score:.3f} nats a choice."
        if settled[second]:
            yield (
                f"{second} is next, {next_best['new_people_difference']:.3f} behind (standard "
                f"error {next_best['new_people_difference_se']:.3f})."
            )
    elif best["people"] == 1:
        yield f"{first} has the lowest BIC, {next_best['bic'] - best['bic']:.1f} below {second}."
        return
    else:
        yield (
            f"{first} ranks first by BIC. It fits {next_best['worse_than_first']:,} of the "
            f"{_people(best['people'])} better than the next model, {second}, and "
            f"{next_best['better_than_first']:,} worse."
        )
    close = models.index[settled & ~models["clearly_behind"].astype(bool)][1:]
    if len(close):
        rivals = listed(close) if len(close) <= _MOST_NAMED else f"{len(close)} of the others"
        yield f"These data do not clearly favour {first} over {rivals}."
    elif settled.all():
        yield f"The data clearly favour {first}."


def _against_chance(fitted: Fitted, models: pd.DataFrame) -> Iterator[str]:
    fit, actions = fitted.fits[models.index[0]], fitted.study.context.n_actions
    nll, trials = fit.nll[~fit.failed].sum(), fit.sample.lengths[~fit.failed].sum()
    yield (
        f"{models.index[0]} gives the choices that were made a typical probability of "
        f"{np.exp(-nll / trials):.2f}, where chance gives {1 / actions:.2f}."
    )


def _networks(fitted: Fitted) -> list[str]:
    """The models that are networks trained beforehand."""
    return [k for k, fit in fitted.fits.items() if issubclass(fit.problem.model, NetworkModel)]


def _trained_before(fitted: Fitted) -> Iterator[str]:
    for name in _networks(fitted):
        source = fitted.fits[name].problem.model.source
        yield (
            f"{name} was trained beforehand{f' ({source})' if source else ''}. If these people "
            "were among those it learnt from, they are not new to it, and its scores are too good."
        )


def _ceiling(fitted: Fitted, ranking: pd.DataFrame, tables: Tables) -> Iterator[str]:
    if fitted.network is None:
        return
    score, chance = ranking["new_people_nll"], np.log(fitted.study.context.n_actions)
    yield (
        f"On people whom it was not trained on, the network scores {score[NETWORK]:.3f} nats a "
        f"choice, where chance scores {chance:.3f} and lower is better."
    )
    if not fitted.network.enough:
        yield f"With too few people (it needs about {ENOUGH_PEOPLE}), the network is no ceiling."
    cognitive = score.index.drop([NETWORK, *_networks(fitted)], errors="ignore")
    if cognitive.empty or score[NETWORK] >= chance:
        return
    best = cognitive[0]
    if not ranking.get("converged", {}).get(best, True):
        return
    if score[best] <= score[NETWORK]:
        yield f"{best} does better, so the network does not show how much is left to explain."
    else:
        kind = tables["shortfall"].query("model == @best")["kind"].iloc[0]
        closed = ranking["gap_closed"][best]
        yield f"{best} closes {closed:.0%} of the gap from chance, and loses most on {kind}."


def _behaviour(checks: Checks, tables: Tables, model: str) -> Iterator[str]:
    fit = checks.fitted.fits.get(model)
    if fit and fit.posterior and not fit.posterior.converged:
        return
    cells = tables["behaviour"].query("model == @model").dropna(subset="predicted_low").round(9)
    free = not checks.why_not_free
    how = "Playing freely" if free else f"One step ahead (since {checks.why_not_free})"
    if cells.empty:
        cause = "it fails in free play" if free else "one step ahead, that takes two or more people"
        yield f"The behaviour of {model} is not judged: {cause}."
        return
    inside = cells["observed"].between(cells["predicted_low"], cells["predicted_high"])
    cells = cells.assign(missed=~inside)
    yield (
        f"{how}, {model} matches people's behaviour in {inside.sum():,} of "
        f"{len(cells):,} checks, one for each measure, block and group."
    )
    if cells["missed"].mean() > 0.1:
        name = cells.groupby("measure")["missed"].mean().idxmax()
        own = cells[cells["measure"] == name]
        gap = (own["observed"] - own["predicted"]).abs() * own["people"]
        worst = own.iloc[int(gap.argmax())]
        pair = f"{worst['predicted']:.3g} against people's {worst['observed']:.3g}"
        title = checks.observed.measures[str(name)].title
        where = "" if worst["group"] == "all" else f" of {worst['group']}"
        yield (
            f"It misses most often on {title[0].lower()}{title[1:]}, as with "
            f"{pair.replace('-', '−')} in block {worst['block']}{where}."
        )
    left_out = sum(task is None for task in checks.fitted.study.played.tasks)
    if free and left_out:
        yield f"That leaves out {_people(left_out)} whose game could not be rebuilt."


def _settled(tables: Tables, name: str, model: str) -> pd.DataFrame:
    """A model's rows of a table, but for those that have not converged."""
    rows = tables[name][tables[name]["model"] == model].dropna(subset="ci_low")
    return rows[rows["converged"]] if "converged" in rows else rows


def _clear(rows: pd.DataFrame) -> list[Any]:
    """The rows whose interval excludes zero, the clearest first."""
    strength = (rows["ci_high"] + rows["ci_low"]).abs() / (rows["ci_high"] - rows["ci_low"])
    return list(rows.loc[strength[strength > 1].sort_values(ascending=False).index].itertuples())


def _size(row: Any, value: float) -> str:
    low, high = sorted((abs(row.ci_low), abs(row.ci_high)))
    return with_interval(abs(value), low, high, _INTERVAL)


def _how_many(clear: int, rows: int, what: str) -> Iterator[str]:
    if rows > 1:
        yield (
            f"Of {rows:,} {what}, {clear:,} {'has' if clear == 1 else 'have'} an interval that "
            "excludes zero, with no correction for their number."
        )


def _group_differences(fitted: Fitted, tables: Tables, model: str) -> Iterator[str]:
    name = "differences" if "differences" in tables else "contrasts"
    if name not in tables or (rows := _settled(tables, name, model)).empty:
        return
    clear, sessions = _clear(rows), fitted.study.sessions
    if sessions:
        model += f", at session {sessions[0]}" if name == "differences" else ", over all sessions"
    if not clear:
        parameters = listed(rows["parameter"].unique())
        yield f"In {model}, the groups do not clearly differ in {parameters}."
        return
    for row in clear[:_MOST_NAMED]:
        higher, lower = (row.group, row.minus) if row.difference > 0 else (row.minus, row.group)
        size = _size(row, row.difference)
        yield f"In {model}, {row.parameter} is higher in {higher} than in {lower}, by {size}."
    yield from _how_many(len(clear), len(rows), "differences")


def _effects(fitted: Fitted, tables: Tables, model: str) -> Iterator[str]:
    if "effects" not in tables or (rows := _settled(tables, "effects", model)).empty:
        return
    clear = _clear(rows)
    if not clear:
        terms, parameters = (listed(rows[name].unique()) for name in ("meaning", "parameter"))
        yield f"In {model}, there is no clear effect on {parameters} for {terms}."
        return
    for row in clear[:_MOST_NAMED]:
        if row.group not in ("all", *fitted.study.group_names):
            size = with_interval(row.mean, row.ci_low, row.ci_high, _INTERVAL)
            yield (
                f"The groups differ in how {row.parameter} changes for {row.meaning}: "
                f"{row.group} is {size}."
            )
            continue
        where = "" if row.group == "all" else f" in {row.group}"
        yield (
            f"In {model}, {row.parameter} is {'higher' if row.mean > 0 else 'lower'} for "
            f"{row.meaning}{where}, by {_size(row, row.mean)} on the logit scale."
        )
    yield from _how_many(len(clear), len(rows), "effects")


def _reliability(tables: Tables, model: str) -> Iterator[str]:
    if "reliability" not in tables or (rows := _settled(tables, "reliability", model)).empty:
        return
    ranked: list[Any] = list(rows.sort_values("reliability").itertuples())
    low, high = (
        f"{_size(row, row.reliability)} for {row.parameter}"
        + ("" if row.group == "all" else f" in {row.group}")
        for row in (ranked[0], ranked[-1])
    )
    yield f"Test-retest reliability {f'runs from {low} to' if len(ranked) > 1 else 'is'} {high}."


def _not_converged(models: pd.DataFrame, tables: Tables) -> Iterator[str]:
    names = [name for name in ("groups", "differences", "effects", "reliability") if name in tables]
    if not names:
        return
    rows = pd.concat([tables[name] for name in names])
    rows = rows[~rows["converged"]]
    unsettled = [m for m in models.index if m in set(rows["model"]) or not models["converged"][m]]
    for model in unsettled:
        own = rows[rows["model"] == model]
        which = f" for {listed(own['parameter'].unique())}" if len(own) else ""
        yield f"{model} has not converged{which}, after {models['sweeps'][model]:,.0f} sweeps."
    if unsettled:
        yield "No finding is drawn from what has not converged. Raise --sweeps to sample longer."


def _failures(fits: pd.DataFrame, ranking: pd.DataFrame) -> Iterator[str]:
    for model, rows in fits[fits["failed"]].groupby("model", sort=False):
        dropped = "who are" if model in ranking.index else "so the model is"
        cause = rows["note"].iloc[0].removeprefix("failed: ").rstrip(".")
        yield (
            f"{model} failed for {_people(rows['participant'].nunique())}, {dropped} left out of "
            f"the comparison: {cause}."
        )
