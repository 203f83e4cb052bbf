"""A posterior as ArviZ data."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from ils_experiments.inference.posterior import Posterior


def to_arviz(
    posterior: Posterior,
    groups: Sequence[Any],
    participants: Sequence[Any],
    sessions: Sequence[Any] = (),
) -> xr.DataTree:
    """People's values and their evidence are thinned, so each has a group of its own."""
    layout, values = posterior.layout, posterior.problem.values
    labels = {
        "group": groups,
        "participant": participants,
        "session": sessions,
        "later_session": sessions[1:],
        "covariate": layout.covariate_names,
        "parameter": posterior.problem.bounds,
    }

    def labelled(draws: np.ndarray, *axes: str) -> xr.DataArray:
        counted = {"chain": np.arange(len(draws)), "draw": np.arange(draws.shape[1])}
        named = {axis: [str(label) for label in labels[axis]] for axis in axes}
        return xr.DataArray(draws, counted | named, ("chain", "draw", *axes))

    variables = {
        "mean": (values(posterior.centre), ["group"]),
        "logit_mean": (posterior.centre, ["group"]),
        "logit_spread": (posterior.spread, ["group"]),
        "slope": (posterior.slope, ["covariate"]),
        "shift": (posterior.shift, ["group", "later_session"]),
        "session_sd": (posterior.session_sd, ["group"]),
        "reliability": (posterior.reliability, ["group"]),
    }
    of_groups = {
        name: labelled(draws, *axes, "parameter")
        for name, (draws, axes) in variables.items()
        if draws is not None and draws.size
    }
    chains, count, _, size = posterior.people.shape
    people = np.full((chains, count, layout.participants, layout.sessions, size), np.nan, "float32")
    people[:, :, layout.participant, layout.session] = values(posterior.people)
    if layout.sessions > 1:
        of_people = labelled(people, "participant", "session", "parameter")
    else:
        of_people = labelled(people[:, :, :, 0], "participant", "parameter")
    evidence = labelled(posterior.evidence, "participant").dropna("participant")
    return xr.DataTree.from_dict(
        {
            "posterior": xr.Dataset(of_groups),
            "people": xr.Dataset({"value": of_people}),
            "log_likelihood": xr.Dataset({"evidence": evidence}),
        }
    )


def save_netcdf(tree: xr.DataTree, path: str | os.PathLike[str]) -> None:
    tree.to_netcdf(path, engine="h5netcdf")
