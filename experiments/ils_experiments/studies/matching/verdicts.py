"""The matching study's claims, judged from a run."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from ils_experiments.studies import claims
from ils_experiments.studies.claims import Claim
from ils_experiments.studies.matching.cases import VARIANTS

# From lower and upper limits: the least and the most by which values can show a claimed pattern.
Pattern = Callable[[np.ndarray, np.ndarray], tuple[float, float]]
_NEGLIGIBLE = 0.01


def highest_at_both_ends(low: np.ndarray, high: np.ndarray) -> tuple[float, float]:
    return min(low[[0, -1]]) - max(high[1:-1]), min(high[[0, -1]]) - max(low[1:-1])


def grows(low: np.ndarray, high: np.ndarray) -> tuple[float, float]:
    """The rise from first to last, which counts for nothing if it surely falls on the way."""
    falls = (high < np.maximum.accumulate(low)).any()
    return (0, 0) if falls else (low[-1] - high[0], high[-1] - low[0])


_RISK = "personal_risk", ["I", "II", "III", "IV", "V"], highest_at_both_ends
_WEIGHT = "cumulative_weight", ["I", "VI", "VII", "VIII", "IX"], grows
_DECAY = "decay", ["XI", "I", "X"], grows
_OF_SUCCESS = {
    "(a) Success is highest at both extremes of personal risk": _RISK,
    "(b) Success grows with the cumulative weight": _WEIGHT,
    "(c) Success grows with the decay": _DECAY,
}
_OF_PEOPLE = {
    "(d) People's choices correlate most with extreme personal risk": _RISK,
    "(e) People's choices correlate more as the cumulative weight grows": _WEIGHT,
}
_CEILING = 0.99


def _judge(
    text: str, table: pd.DataFrame, measure: str, parameter: str, cases: list[str], shows: Pattern
) -> Iterator[Claim]:
    for variant in VARIANTS:
        rows = table[table["variant"] == variant].set_index("case").loc[cases]
        values, low, high = rows[[measure, "ci_low", "ci_high"]].to_numpy().T
        finding = (
            f"{measure.replace('_', ' ').capitalize()} {', '.join(f'{v:z.2f}' for v in values)} at "
            f"{parameter.replace('_', ' ')} {', '.join(f'{v:g}' for v in rows[parameter])}."
        )
        least, most = shows(low, high)
        if least > _NEGLIGIBLE:
            verdict = claims.HOLDS
        elif values.min() >= _CEILING:
            verdict = claims.UNTESTABLE
            finding += " All are at the ceiling here. The authors' schedule may part them."
        else:
            verdict = claims.INCONCLUSIVE if most > _NEGLIGIBLE else claims.CONTRADICTED
        yield Claim(f"{text} ({variant})", finding, verdict)


def judge(successes: pd.DataFrame, peaks: pd.DataFrame | None) -> pd.DataFrame:
    found: list[Claim] = []
    for text, test in _OF_SUCCESS.items():
        found += _judge(text, successes, "success_rate", *test)
    for text, test in _OF_PEOPLE.items():
        if peaks is None:
            finding = "Needs people's choices. Pass a file of your own to test it on them."
            found.append(Claim(text, finding, claims.UNTESTABLE))
        else:
            # Even a coin has higher peaks with some cases, so only the excess over shuffles counts.
            excess = peaks.rename(columns={"excess": "peak_above_the_shuffled"})
            found += _judge(f"{text}, in your data", excess, "peak_above_the_shuffled", *test)
    return pd.DataFrame(found)
