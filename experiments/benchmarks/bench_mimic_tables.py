"""Not a timing: `mimic`'s recipe, with one member, on a payoff table that it never saw."""

from dataclasses import replace

import numpy as np
from bench_mimic import TABLE_COLUMN, likeness
from measure import Row
from real_people import JOBS, load, missing
from rebuild import MIMIC

from ils_agents.networks.model import as_model
from ils_experiments.inference.network import predict, train
from ils_experiments.jobs.parallel import workers


def run():
    if reason := missing():
        yield Row("mimic", reason)
        return
    for name, column in TABLE_COLUMN.items():
        people = load(name)
        tables = people.table.groupby("participant", sort=False)[column].first().to_numpy()
        kinds, recipe = np.unique(tables), replace(MIMIC, members=1)
        others = [people.sample.take(np.flatnonzero(tables != kind)) for kind in kinds]
        with workers(JOBS) as pool:
            networks = train(others, people.context, pool, np.random.SeedSequence(0), recipe)
        nll = 0
        for kind, model in zip(kinds, map(as_model, networks), strict=True):
            own = people.sample.take(np.flatnonzero(tables == kind))
            nll -= sum(predict(model, part, people.context).sum() for _, part in own.parts)
            gap, ratio = likeness(model, people.table[people.table[column] == kind]).T.to_numpy()
            result = (
                f"largest gap {abs(gap).max():.2f} SD, spread ×{min(ratio):.2f} to {max(ratio):.2f}"
            )
            yield Row(f"{name}, free play on table {kind}", result)
        yield Row(f"{name}: nats a choice", f"{nll / people.sample.lengths.sum():.3f}")
