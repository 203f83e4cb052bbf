"""What the reports on agents say, and draw, in the same way."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ils_agents.catalogue import MIMIC
from ils_agents.cognitive import CognitiveAgent
from ils_agents.human_data import HUMAN_DATA
from ils_agents.populations import population

SCALES = (
    "A score is 0 for random choice and 1 for the best fixed policy, which plays one action "
    "throughout, or one mixture of two. A policy that adapts can pass 1. An optimum share is 0 for "
    "random choice and 1 for the agent optimal, the best policy known. Either is blank where its "
    "policy does not clearly beat chance."
)
SAMPLING = (
    "Actions were sampled, except that value-based policies such as DQN's chose greedily. "
    "Intervals are Student's t over episodes, widened for the spread between training seeds."
)
SB3 = (
    "Raffin, A., Hill, A., Gleave, A., Kanervisto, A., Ernestus, M. and Dormann, N. (2021). "
    "Stable-Baselines3: reliable reinforcement learning implementations. Journal of Machine "
    "Learning Research."
)


def interval_note(seeds: int) -> str:
    if seeds > 1:
        return f"With {seeds} training seeds, an interval covers both the seeds and the episodes."
    return (
        "With one training seed, an interval covers episodes only, and not the luck of training. "
        "Use --seeds for intervals across training seeds."
    )


def number(value: float, decimals: int = 2) -> str:
    """For a sentence. A value that would round to nothing keeps two digits."""
    tiny = 0 < abs(value) < 10.0**-decimals
    return format(value, "z.2g" if tiny else f"z,.{decimals}f").replace("-", "−")


def settings_text(settings: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{name}={value:.3g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in settings.items()
    )


def mark_scale(axes: Any) -> None:
    """Lines at 0 and 1."""
    for level in (0, 1):
        axes.axhline(level, color="#777777", linewidth=0.6, linestyle=":")


def in_sentence(title: str) -> str:
    return title[:1].lower() + title[1:]


def origin_of_people(agent: object, from_population: bool) -> str:
    """How a simulated player was made from real people, if it was."""
    if not isinstance(agent, CognitiveAgent):
        return ""
    if from_population and agent.model.parameters:
        return population(agent.model, agent.context).label
    if agent.model.name == MIMIC and (data := HUMAN_DATA.get(agent.context.task or "")):
        return (
            f"simulated people, from a network trained on {data.people} real ones ({data.credit})"
        )
    return ""


def draw_blocks(axes: Any, by_block: np.ndarray, style: int, label: str | None = None) -> None:
    """An `Outcome`'s mean by block, in a band."""
    from ils_experiments.output.figures import line_style  # imports Matplotlib

    blocks, line = np.arange(len(by_block)) + 1, line_style(style, len(by_block))
    axes.plot(blocks, by_block[:, 0], label=label, **line)
    axes.fill_between(blocks, *by_block.T[1:], color=line["color"], alpha=0.1, lw=0)
    axes.locator_params(axis="x", integer=True)
