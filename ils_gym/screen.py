"""Rendering: a list of what the player sees now, beside graphs of the episode so far."""

from typing import Any

import numpy as np

from ils_gym.task import Task, Value

_BARS = "▁▂▃▄▅▆▇█"
_TEXT_TRIALS = 50  # the latest, so that a line fits a terminal


class Screen:
    """One episode's frames.

    The graphs are filled in by rendering, not by stepping, so an env that never renders keeps no
    history. A trial that was not rendered is a gap.
    """

    def __init__(self, task: Task, rules: Task) -> None:
        """`rules` is the task with the keywords that this episode drew."""
        self.task = rules
        start = zip(task.features, task.start()[1], strict=True)
        self._flags = {name for name, value in start if isinstance(value, bool)}
        self._tops = [task.observation_scales[name] for name in task.graphs]
        self._history = np.full((len(task.graphs), task.horizon), np.nan, np.float32)

    def frame(self, mode: str, seen: dict[str, Value]) -> Any:
        task, trial = self.task, int(seen["trial"])
        if trial:
            self._history[:, trial - 1] = [seen[name] for name in task.graphs]
        heading = f"{task.trial_name} {trial:,} of {task.horizon:,}"
        rows = {
            task.graphs.get(name, name.replace("_", " ")): self._written(name, value, trial)
            for name, value in task.readout(seen).items()
        }
        if mode == "ansi":
            return self._text(heading, rows, trial)
        from ils_gym.picture import canvas  # matplotlib is slow to import

        graphs = tuple(
            (title, top, task.action_labels if name == "action" and task.n_actions else ())
            for (name, title), top in zip(task.graphs.items(), self._tops, strict=True)
        )
        blank = canvas(tuple(rows), graphs, task.trial_name, task.horizon)
        return blank.picture(heading, list(rows.values()), self._history[:, :trial])

    def _written(self, name: str, value: Value, trial: int) -> str:
        if not trial and not value:
            return "-"  # nothing has happened yet
        if name == "action" and self.task.n_actions:
            return self.task.action_labels[int(value)]
        if name in self._flags:
            return "yes" if value else "no"
        return format(value, ",.0f" if 100 <= abs(value) < 1e12 else ".3g")

    def _text(self, heading: str, rows: dict[str, str], trial: int) -> str:
        recent = self._history[:, max(0, trial - _TEXT_TRIALS) : trial]
        levels = np.rint(recent.T / self._tops * (len(_BARS) - 1)).clip(0, len(_BARS) - 1).T
        bars = {
            title: "".join(" " if np.isnan(level) else _BARS[int(level)] for level in row)
            for title, row in zip(self.task.graphs.values(), levels, strict=True)
        }
        width = max(map(len, rows))
        lines = [f"{name:{width}} {text:>11}  {bars.get(name, '')}" for name, text in rows.items()]
        return "".join(f"{line.rstrip()}\n" for line in [heading, *lines])
