"""The Interactive Landslide Simulator (Chaturvedi and Dutt 2021). Its equations are in `rules`."""

from dataclasses import dataclass

from ils_gym.landslide.records import Records
from ils_gym.landslide.wording import Wording


@dataclass(kw_only=True)
class Landslide(Wording, Records):
    """Each round, invest part of your income to make a landslide less likely.

    Action: bin k invests a share drawn evenly from k / bins to (k + 1) / bins. With
    `continuous=True` the action is the share itself.
    Observation: the share of rounds played, then `features`, each scaled to 0..1.
    Reward: the change in wealth, divided by the initial property.
    End: terminated after `rounds` rounds.
    The defaults are the paper's medium-damage condition.

    With `feedback_delay`, damage strikes at once and reaches the player later. The observation,
    the reward, and `win` and `loss` in the info follow what has been shown. The rest of the info
    is the truth. The last reward settles all that is still hidden, so an episode's return is its
    true change in wealth, as it is with prompt feedback.
    """
