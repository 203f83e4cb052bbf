import gymnasium as gym
import pytest

import ils_gym

SOME = {"range": [0.1, 0.9]}
SMALL_DECKS = {
    deck: {"win": 5, "loss": list(range(n))} for deck, n in zip("ABCD", (1, 2, 3, 12), strict=True)
}
# Short episodes down each branch of the rules.
VARIANTS = {
    "landslide": ("ILS/LandslideHigh-v0", {"rounds": 4}),
    "one-round": ("ILS/LandslideHigh-v0", {"rounds": 1}),
    "continuous": ("ILS/LandslideHigh-v0", {"rounds": 4, "continuous": True}),
    "delayed": ("ILS/LandslideHigh-v0", {"rounds": 5, "feedback_delay": 2}),
    "never-shown": ("ILS/LandslideHigh-v0", {"rounds": 4, "feedback_delay": "never"}),
    "norm": ("ILS/LandslideHigh-v0", {"rounds": 4, "norm": [0.2, 0.9, 0.5], "feedback_delay": 1}),
    "matching": ("ILS/Matching-v0", {"trials": 5, "window": 3, "observe_fraction": True}),
    "iowa": ("ILS/IowaGambling-v0", {"trials": 6}),
    "shuffled": ("ILS/IowaGambling-v0", {"trials": 6, "payoffs": "shuffled"}),
    "own-shuffled": (
        "ILS/IowaGambling-v0",
        {"trials": 6, "payoffs": SMALL_DECKS, "shuffle": True, "permute_decks": True},
    ),
    "restless": ("ILS/RestlessBandit-v0", {"trials": 6, "decay": {"range": [0.5, 0.99]}}),
    "table": ("ILS/RestlessBandit-v0", {"trials": 4, "payoffs": [[1, -2], [0, 4], [6, 5]]}),
    "reversal": (
        "ILS/ReversalLearning-v0",
        {
            "trials": 6,
            "probabilities": [0.9, SOME, 0.1],
            "reverse_every": {"range": [1, 3]},
            "penalty": 0.3,
        },
    ),
    "ranges": (
        "ILS/LandslideHigh-v0",
        {"rounds": 4, "initial_income": {"range": [10, 500]}, "feedback_delay": 1}
        | dict.fromkeys(["p_injury", "injury_loss", "rain", "susceptibility", "norm"], SOME),
    ),
}
TASKS = {id: (id, {}) for id in ils_gym.task_ids()} | VARIANTS


class Maker:
    def __init__(self, id, keywords):
        self.id, self.keywords = id, keywords

    def single(self, **more):
        return gym.make(self.id, **self.keywords, **more)

    def vector(self, num_envs, **more):
        return gym.make_vec(self.id, num_envs, **self.keywords, **more)


@pytest.fixture(scope="session", params=TASKS)
def task(request):
    """Makes envs of every registered task, and of every variant."""
    return Maker(*TASKS[request.param])


@pytest.fixture(scope="session", params=VARIANTS)
def short_task(request):
    return Maker(*VARIANTS[request.param])


@pytest.fixture(scope="session")
def play():
    """Plays one episode's first trials, and returns a list for each info key and more."""

    def run(id, actions, seed=0, **keywords):
        env = gym.make(id, **keywords)
        env.reset(seed=seed)
        rows = []
        for action in actions:
            observation, reward, terminated, _, info = env.step(action)
            extra = {"observation": observation, "reward": reward, "terminated": terminated}
            rows.append(info | extra | {"seen": env.seen})
        return {name: [row[name] for row in rows] for name in rows[0]}

    return run
