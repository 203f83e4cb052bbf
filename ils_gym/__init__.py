"""Feedback-learning tasks as Gymnasium environments. Importing this package registers them."""

from ils_gym import wrappers
from ils_gym.checks import InputError
from ils_gym.registry import (
    CONDITIONS,
    condition_of,
    make_env,
    make_task,
    make_vec,
    register,
    task_id,
    task_ids,
)
from ils_gym.task import Task

__all__ = [
    "CONDITIONS",
    "InputError",
    "Task",
    "condition_of",
    "make_env",
    "make_task",
    "make_vec",
    "register",
    "task_id",
    "task_ids",
    "wrappers",
]

_LANDSLIDE = "ils_gym.landslide:Landslide"
register("ILS/LandslideLow-v0", _LANDSLIDE, p_property=0.03, p_fatality=0.01, p_injury=0.10)
register("ILS/LandslideMedium-v0", _LANDSLIDE)
register("ILS/LandslideHigh-v0", _LANDSLIDE, p_property=0.30, p_fatality=0.09, p_injury=0.90)
register("ILS/LandslideTradeoff-v0", _LANDSLIDE, initial_property=10_000)
CONDITIONS.update(
    low="ILS/LandslideLow-v0",
    medium="ILS/LandslideMedium-v0",
    high="ILS/LandslideHigh-v0",
    tradeoff="ILS/LandslideTradeoff-v0",
)
register("ILS/Matching-v0", "ils_gym.matching:Matching")
register("ILS/IowaGambling-v0", "ils_gym.iowa:IowaGambling")
register("ILS/RestlessBandit-v0", "ils_gym.bandits:RestlessBandit")
register("ILS/ReversalLearning-v0", "ils_gym.bandits:ReversalLearning")
