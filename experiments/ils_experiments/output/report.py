"""Self-contained HTML reports. Whatever text goes in stays text."""

import base64
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from ils_experiments.output import figures
from ils_experiments.output.columns import printable

_PAGES = jinja2.Environment(
    loader=jinja2.PackageLoader("ils_experiments.output"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
)
_PAGES.filters["base64"] = lambda data: base64.b64encode(data).decode()


@dataclass
class Report:
    """A page, built from top to bottom: findings, then the evidence, then the methods."""

    title: str
    findings: Sequence[str] = ()
    blocks: list[dict[str, Any]] = field(default_factory=list)
    figures: dict[str, Figure] = field(default_factory=dict)
    drawings: dict[str, bytes] = field(default_factory=dict)  # the figures as SVG

    def heading(self, text: str) -> None:
        self.blocks.append({"kind": "heading", "text": text})

    def text(self, text: str) -> None:
        self.blocks.append({"kind": "text", "text": text})

    def table(self, table: pd.DataFrame, caption: str = "", keys: int = 1) -> None:
        """A table that is too wide to print comes in pieces, each with the first `keys` columns."""
        self.blocks.append({"kind": "table", "caption": caption, "pieces": printable(table, keys)})

    @contextmanager
    def panels(
        self,
        name: str,
        caption: str,
        count: int = 1,
        columns: int = 3,
        height: float = 2.8,
        **shared: Any,
    ) -> Iterator[list[Any]]:
        """Axes to draw on. Labelled artists get one legend below. `shared` is sharex or sharey.

        `name` is the figure's key in `Result.figures`, and part of its file's name.
        """
        name = re.sub(r"\W+", "-", name.lower()).strip("-")[:100]
        if name in self.figures:
            name = f"{name}-{len(self.figures) + 1}"
        with figures.panels(count, columns, height, **shared) as (figure, grid):
            yield grid
        self.figures[name], self.drawings[name] = figure, figures.as_svg(figure)
        self.blocks.append({"kind": "figure", "caption": caption, "name": name})

    def methods(self, text: str, references: Sequence[str]) -> None:
        """A paragraph that a user can adapt for a paper, and the works that it cites."""
        self.heading("Methods")
        self.text(text)
        self.blocks.append({"kind": "references", "works": sorted(set(references))})

    def html(self, record: dict[str, Any]) -> str:
        made_by = json.dumps(record, indent=2, ensure_ascii=False)
        return _PAGES.get_template("page.html").render(report=self, record=made_by)

    def fragment(self) -> str:
        """The report without a page around it, for a notebook."""
        return _PAGES.get_template("report.html").render(report=self)
