"""Posterior draws as ArviZ data."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Self

from ils_experiments.inference.posterior import Posterior
from ils_experiments.output.result import Contents, Lazy, Result
from ils_experiments.workflows.fit.fitted import Fitted
from ils_experiments.workflows.fit.study import Study

FILE = "draws-{}.nc"


class FitResult(Result):
    """The table of fits.csv, with all else that `fit` found."""

    _draws: Mapping[str, Any]

    @classmethod
    def with_draws(cls, contents: Contents, draws: Mapping[str, Any]) -> Self:
        result = cls.of(contents)
        assert isinstance(result, cls)
        object.__setattr__(result, "_draws", draws)  # pandas would look for a column
        return result

    @property
    def draws(self) -> Mapping[str, Any]:
        """Each hierarchical fit's posterior as ArviZ data, by the model's name."""
        return self._draws


def draws_of(fitted: Fitted) -> Mapping[str, Any]:
    return Lazy(
        {
            name: partial(_as_arviz, fitted.study, fit.posterior)
            for name, fit in fitted.fits.items()
            if fit.posterior and fit.problem.size
        }
    )


def draw_files(draws: Mapping[str, Any]) -> dict[str, Callable[[Path], object]]:
    safe = {name: re.sub(r"[^\w+-]", "-", name) for name in draws}
    return {FILE.format(safe[name]): partial(_save, draws, name) for name in draws}


def _as_arviz(study: Study, posterior: Posterior) -> Any:
    from ils_experiments.inference.arviz_data import to_arviz

    ids = list(study.data.people["participant"].unique())
    return to_arviz(posterior, groups=study.group_names, participants=ids, sessions=study.sessions)


def _save(draws: Mapping[str, Any], name: str, path: Path) -> None:
    from ils_experiments.inference.arviz_data import save_netcdf

    save_netcdf(draws[name], path)
