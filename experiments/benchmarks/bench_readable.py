"""Not a timing: `value-explore-habit` on new people, over five folds."""

from importance import five_folds
from measure import Row
from real_people import IOWA, RESTLESS, load, missing

from ils_experiments.inference.design import pose

MODEL = "value-explore-habit"
TARGETS = {IOWA: 0.99, RESTLESS: 0.72}


def run():
    if reason := missing():
        yield Row(MODEL, reason)
        return
    for name, target in TARGETS.items():
        people = load(name)
        nll = five_folds(*pose(MODEL, people.context), people.sample).nll
        met = nll.sum() / people.sample.lengths.sum() <= target
        yield Row(f"{MODEL}, {name}: nats a choice", people.score(nll), str(target), met)
        yield Row("fold 0, which had no part in its design", people.score(nll, people.fold == 0))
        yield Row("folds 1 to 4", people.score(nll, people.fold != 0))
