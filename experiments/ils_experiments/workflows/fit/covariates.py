"""Per-person predictors, as they enter the hierarchical model."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ils_experiments.data.dataset import Dataset
from ils_gym import InputError


class Term(NamedTuple):
    name: str
    meaning: str  # what its slope is the effect of
    values: np.ndarray  # for each row of people, with a mean of 0


def terms_of(data: Dataset, names: Sequence[str], cells: np.ndarray) -> list[Term]:
    """`cells` numbers each row's group and session, whose effects are in the model already."""
    terms: list[Term] = []
    design = np.eye(cells.max() + 1)[cells]
    for column in dict.fromkeys(map(data.column, names)):
        own = _terms(column, data.values(column).set_axis(data.people["participant"]))
        wider = np.column_stack([design, *(term.values for term in own)])
        if np.linalg.matrix_rank(wider) < np.linalg.matrix_rank(design) + len(own):
            raise InputError(
                f"The covariate {column} follows from the groups, the sessions or the other "
                "covariates, so its effect cannot be told from theirs. Leave one of them out."
            )
        terms, design = terms + own, wider
    return terms


def _terms(column: str, values: "pd.Series[Any]") -> list[Term]:
    lacking = values.index[values.isna()].unique()
    if len(lacking):
        others = f", nor for {len(lacking) - 1:,} more" if len(lacking) > 1 else ""
        raise InputError(
            f"The covariate {column} has no value for participant {lacking[0]!r}{others}. "
            "Fill it in, or leave them out of the data."
        )
    if values.nunique() == 1:
        raise InputError(f"The covariate {column} is the same for everyone. Leave it out.")
    if values.dtype.kind != "f":
        return _categories(column, values)
    spread = values.std(ddof=0)
    standardised = ((values - values.mean()) / spread).to_numpy()
    return [Term(column, f"each SD of {column} ({spread:.3g})", standardised)]


def _categories(column: str, values: "pd.Series[Any]") -> list[Term]:
    """A term for each category but the first, in sorted order, which the others are set against."""
    is_text = pd.to_numeric(values, errors="coerce").isna()
    if 0 < is_text.mean() < 0.5:
        raise InputError(
            f"The covariate {column} holds numbers, but is {values[is_text].iloc[0]!r} for "
            f"participant {values.index[is_text][0]!r}. Correct it."
        )
    first, *others = levels = sorted(set(values))
    for level in levels:
        people = values.index[values == level].unique()
        if len(people) == 1:
            raise InputError(
                f"Only participant {people[0]!r} has {level!r} as {column}, and one person cannot "
                "show an effect. Merge that category with another."
            )
    terms = []
    for level in others:
        member = (values == level).to_numpy(float)
        name = column if len(others) == 1 else f"{column}={level}"
        terms.append(Term(name, f"{column} {level} against {first}", member - member.mean()))
    return terms
