"""Models playing a task's rules directly, in a batch of any shape."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ils_agents.mind import Mind
from ils_agents.model import Model
from ils_gym import Task
from ils_gym.chance import Dealer, new_keys


def play(task: Task, model: Model, seed: Any) -> Iterator[dict[str, np.ndarray]]:
    """One episode for everyone in `model.batch`. Yields each trial's info, action and reward.

    The last axis is people. Any axes before it share those people's random numbers, so that
    candidates for the parameters are compared on the same luck. Values broadcast to the batch.
    """
    people = model.batch[-1]
    rng = np.random.default_rng(seed)
    dealer = Dealer(task, new_keys(rng, people))
    task = dealer.task  # with each person's own draw of any keyword that is a range
    mind, (state, seen) = Mind(model), task.start()
    cue_places = {name: list(task.features).index(name) for name in task.cues}
    for luck in dealer:
        mind.cues = {name: seen[place] for name, place in cue_places.items()}
        action = mind.choose(rng.random(people))
        state, seen, reward, info = task.step(state, action, luck)
        mind.learn(action, info["win"], info["loss"])
        yield info | mind.cues | {"action": action, "reward": reward}
