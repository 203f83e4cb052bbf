"""Steps of every task beside Gymnasium's CartPole-v1, with resets included."""

import gymnasium as gym
import numpy as np
from measure import ratio_row, side_by_side

import ils_gym

# Each of these must step at twice CartPole's rate. The landslide conditions share their code.
TARGETS = [
    *((task, {}) for task in ils_gym.task_ids() if ils_gym.condition_of(task) in (None, "high")),
    ("ILS/LandslideHigh-v0", {"feedback_delay": 3}),
]
VARIANTS = [
    ("ILS/LandslideHigh-v0", {"rounds": 300}),
    ("ILS/LandslideHigh-v0", {"continuous": True}),
    ("ILS/LandslideHigh-v0", {"norm": 0.8}),
    ("ILS/LandslideHigh-v0", {"p_property": {"range": [0.03, 0.3]}}),
    ("ILS/IowaGambling-v0", {"shuffle": True, "permute_decks": True}),
    ("ILS/Matching-v0", {"window": 150, "trials": 2400}),
    ("ILS/IowaGambling-v0", {"payoffs": "shuffled", "trials": 1000}),
]


def stepper(env_id, copies, keywords):
    """A function that takes a fixed number of steps, and how many those are."""
    env = gym.make_vec(env_id, copies, **keywords) if copies else gym.make(env_id, **keywords)
    env.reset(seed=0)
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(31)] * (30 if copies else 600)

    def vector():
        for action in actions:
            env.step(action)

    def single():
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return vector if copies else single, len(actions) * (copies or 1)


def run():
    for task, keywords in TARGETS + VARIANTS:
        for copies in (None, 64, 4096):
            (ours, steps), (peer, _) = (
                stepper(task, copies, keywords),
                stepper("CartPole-v1", copies, {}),
            )
            rates = steps / np.array(side_by_side(ours, peer, repeats=7)) / 1e6
            name = " ".join([task[4:-3], *(f"{key}={value}" for key, value in keywords.items())])
            yield ratio_row(
                f"{name}, {f'{copies:,} copies' if copies else 'single'}",
                f"{rates[0]:.3g} M steps/s, CartPole {rates[1]:.3g} M",
                rates[0] / rates[1],
                at_least=2 if (task, keywords) in TARGETS else None,
            )
