"""DQN's scores where they are hardest to get, over three training seeds."""

from measure import Row

import ils_agents
from ils_experiments.data.published import LANDSLIDE_TASKS
from ils_experiments.evaluation.cases import cases_of
from ils_experiments.evaluation.scoring import Exam

TARGETS = [
    *((task, 0.97) for task in LANDSLIDE_TASKS.values()),
    (("ILS/Matching-v0", {"schedule": "montague1996"}), 2),
]


def run():
    for task, target in TARGETS:
        exam = Exam.of(cases_of([task], {})[0], None, seed=0)
        scale = exam.scale()
        agents = (ils_agents.make("dqn", exam.env(), seed=seed) for seed in range(3))
        scores = [scale.summarise([exam.returns(agent)])["score"] for agent in agents]
        result = ", ".join(map("{:.3f}".format, scores))
        yield Row(f"DQN's score, {exam.case.title}", result, f"{target:g}", min(scores) >= target)
