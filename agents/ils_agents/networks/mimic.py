"""The networks that ship with the package."""

from functools import cache
from pathlib import Path

from ils_agents.human_data import HUMAN_DATA, why_no_data
from ils_agents.model import Array, Context
from ils_agents.networks.model import NetworkModel
from ils_agents.networks.network import Network

FOLDER = Path(__file__).parent


class Mimic(NetworkModel):
    """Simulated people, who play as real ones did. Each one's early choices set their style."""

    source = "a network trained on the people of " + " or ".join(
        data.credit for data in HUMAN_DATA.values()
    )

    def __init__(self, context: Context, batch: tuple[int, ...], **values: Array) -> None:
        super().__init__(context, batch, **values)
        self.network = _shipped(HUMAN_DATA[str(context.task)].name)

    @classmethod
    def objection(cls, context: Context) -> str | None:
        if reason := why_no_data(context):
            return f"{reason}. To imitate your own people, run `ils fit --model network`"
        return None


@cache
def _shipped(name: str) -> Network:
    return Network.load(FOLDER / name)
