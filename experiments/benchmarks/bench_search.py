"""Not a timing: how often the seed moves a maximum-likelihood fit of a real person."""

from measure import Row
from real_people import IOWA, load, missing

from ils_agents import model_names
from ils_experiments import fit

MOVED = 0.1  # nats


def run():
    if reason := missing():
        yield Row("two seeds", reason)
        return
    people = load(IOWA)
    # The search was tuned on other people: every tenth from the first and from the sixth.
    sixty = people.table["participant"].unique()[3::10][:60]
    trials = people.table[people.table["participant"].isin(sixty)]
    for model in model_names(people.context)[1:]:
        one, other = (fit(trials, models=model, seed=seed)["nll"] for seed in (0, 1))
        gap = (one - other).abs()
        yield Row(model, f"{(gap > MOVED).sum()} of {len(gap)} moved; at most {gap.max():.2f} nats")
