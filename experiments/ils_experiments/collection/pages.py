"""The HTML that participants get. Everything put into it is escaped."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

import jinja2

from ils_experiments.collection import links
from ils_experiments.collection.questions import MAX_ANSWER_LENGTH
from ils_experiments.collection.study import Player, Study
from ils_gym.words import figure, percent

_LIST_ITEM = re.compile(r"([-*•–]|\d{1,2}[.)]|\(?\w\)|[A-Z][\w -]{0,20}:)\s")


def paragraphs(text: str) -> list[list[str]]:
    """Each paragraph's lines. A line that was only wrapped to fit an editor is whole again."""
    blocks = [
        [line.strip() for line in block.splitlines()]
        for block in re.split(r"\n\s*\n", text.strip())
    ]
    width = max((len(line) for block in blocks for line in block[:-1]), default=0)
    full = max(40, 0.75 * min(width, 80))  # a break before this column was made on purpose
    result = []
    for block in blocks:
        lines = block[:1]
        for above, line in pairwise(block):
            had_room = len(f"{above} {line.split()[0]}") < full
            if _LIST_ITEM.match(line) or (had_room and not line[0].islower()):
                lines.append(line)
            else:
                lines[-1] += f" {line}"
        result.append(lines)
    return result


def shortcuts(labels: Sequence[str]) -> list[list[str]]:
    """Each button's keys: its label if that is one letter or digit, and its place from the left."""
    capitals = [label.upper() for label in labels]
    keys = [[k] if re.fullmatch("[A-Z0-9]", k) and capitals.count(k) == 1 else [] for k in capitals]
    if not any(label.isdigit() for label in labels):
        for place, own in enumerate(keys[:9], 1):
            own.append(str(place))
    return keys


def _points(curve: Sequence[float], top: float) -> str:
    """A curve's SVG points: x is the trial, and y runs from 100 at zero to 0 at `top`."""
    return " ".join(f"{x},{100 - 100 * y / top:.1f}" for x, y in enumerate(curve, 1))


class Pages:
    def __init__(self, study: Study) -> None:
        self._study = study
        self._templates = jinja2.Environment(
            loader=jinja2.PackageLoader("ils_experiments.collection"),
            autoescape=True,
            auto_reload=False,
            trim_blocks=True,
            lstrip_blocks=True,
            undefined=jinja2.StrictUndefined,
        )
        self._templates.filters |= {
            "figure": figure,
            "percent": percent,
            "paragraphs": lru_cache(paragraphs),
            "points": _points,
            "shortcuts": shortcuts,
        }
        self._templates.globals |= {
            "consent": study.consent,
            "consent_version": study.consent_version,
            "max_answer_length": MAX_ANSWER_LENGTH,
        }

    def render(self, name: str, player: Player | None, **values: Any) -> str:
        if player:
            values |= {
                "game": player.game,
                "task": player.game.task,
                "instructions": player.instructions,
                "pictures": player.arm.pictures,
                "questions": self._study.questions_for(player),
            }
            if name == "game-over":
                values |= self._completion(player)
        return self._templates.get_template(f"{name}.html").render(page=name, **values)

    def _completion(self, player: Player) -> dict[str, str | None]:
        url, code = self._study.design.completion_url, player.completion_code
        if not url:
            return {"url": None, "code": code}
        own = {**player.link.parameters, "participant": player.link.participant or "", "code": code}
        # A code that the service does not know would only be pasted there in vain.
        known = self._study.shared_code or "code" in links.placeholders(url)
        return {"url": links.fill(url, own), "code": code if known else None}
