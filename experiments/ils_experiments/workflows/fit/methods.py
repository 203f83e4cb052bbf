"""The methods paragraph of `ils fit`, for a user to adapt."""

import re

from ils_experiments.inference import network
from ils_experiments.inference.design import METHOD_SOURCES, METHOD_WORDS
from ils_experiments.workflows.fit.findings import listed
from ils_experiments.workflows.fit.predictive import REPEATS, Checks

_SELECTION = (
    "Stephan, Penny, Daunizeau, Moran and Friston (2009). Bayesian model selection for group "
    "studies. NeuroImage 46.",
    "Rigoux, Stephan, Friston and Daunizeau (2014). Bayesian model selection for group studies, "
    "revisited. NeuroImage 84.",
)
_LEAVE_ONE_OUT = (
    "Vehtari, Gelman and Gabry (2017). Practical Bayesian model evaluation using leave-one-out "
    "cross-validation and WAIC. Statistics and Computing 27."
)
_FREE_PLAY = (
    "Palminteri, Wyart and Koechlin (2017). The importance of falsification in computational "
    "cognitive modeling. Trends in Cognitive Sciences 21."
)


def methods(checks: Checks) -> tuple[str, list[str]]:
    """The paragraph, and the works that it cites."""
    fitted, study, text, works = checks.fitted, checks.fitted.study, [], []
    if fitted.fits:
        sources = {name: fit.problem.model.source for name, fit in fitted.fits.items()}
        named = listed(
            f"{name} ({re.sub('[()]', '', own)})" if own else name for name, own in sources.items()
        )
        text.append(f"We fitted {named} to the choices with ils-gym. {METHOD_WORDS[fitted.method]}")
        works += METHOD_SOURCES[fitted.method]
    if study.context.outcome_scale != 1:
        text.append(f"Outcomes were divided by {study.context.outcome_scale:g}.")
    if study.data.games is not None:
        text.append("Learning started afresh in each game, and a person's games shared parameters.")
    if study.data.forced is not None:
        text.append("Forced trials were learnt from, and not scored.")
    if study.terms:
        text.append(f"Slopes were fitted for {listed(term.meaning for term in study.terms)}.")
    if study.sessions and fitted.has_posteriors:
        text.append("Each later session added a shift for each group, and noise for each person.")
    if fitted.network:
        text.append(network.METHOD)
    if fitted.has_posteriors:
        text.append(
            "Models were scored by leaving out one person at a time, through Pareto-smoothed "
            "importance sampling of each person's evidence (Vehtari et al. 2017)."
        )
        works.append(_LEAVE_ONE_OUT)
    elif fitted.network and fitted.fits:
        text.append("Each person was scored under an equal mixture of other people's estimates.")
    elif len(fitted.fits) > 1:
        text.append("Models were ordered by their mean rank in BIC over people.")
    if len(fitted.fits) > 1:
        text.append(
            "We also report random-effects selection (Stephan et al. 2009; Rigoux et al. 2014)."
        )
        works += _SELECTION
    if checks.why_not_free:
        text.append("Behaviour was checked against the models' predictions one step ahead.")
    else:
        values = "a new posterior draw each time" if fitted.has_posteriors else "their estimates"
        text.append(
            f"As a predictive check, each person's game was simulated {REPEATS} times, with "
            f"{values} (Palminteri et al. 2017)."
        )
        works.append(_FREE_PLAY)
    return " ".join(text), works
