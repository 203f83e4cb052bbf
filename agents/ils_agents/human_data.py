"""The real people whom `mimic` and the fitted populations are made from."""

from typing import NamedTuple

from ils_agents.model import Context


class HumanData(NamedTuple):
    name: str  # as `ils data` has it
    task: str  # for people to read
    people: int
    credit: str


# By `Context.task`.
HUMAN_DATA = {
    "IowaGambling": HumanData("iowa617", "the Iowa Gambling Task", 617, "Steingroever et al. 2015"),
    "RestlessBandit": HumanData(
        "restless965", "the restless bandit", 965, "Bahrami and Navajas 2020"
    ),
}
_ACTIONS = 4


def why_no_data(context: Context) -> str | None:
    """Why nothing that was fitted to real people applies to this task, if nothing does."""
    if context.task not in HUMAN_DATA:
        tasks = " and ".join(data.task for data in HUMAN_DATA.values())
        return f"it is made from real people's choices, and ils-gym has those only for {tasks}"
    if context.n_actions != _ACTIONS:
        return f"it is made from people who had {_ACTIONS} actions, not {context.n_actions}"
    return None
