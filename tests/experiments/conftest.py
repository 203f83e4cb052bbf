import shutil
from itertools import combinations

import pytest
from matplotlib.lines import Line2D

A4_PIXELS = round((210 - 2 * 15) / 25.4 * 96)  # inside the report's margins


@pytest.fixture(scope="session")
def overflow_in_print():
    """Gives the pixels by which a saved report is too wide for A4, as Chromium lays it out."""
    from playwright.sync_api import sync_playwright

    def measure(page_file):
        chromium = shutil.which("chromium")
        if not chromium:
            pytest.skip("needs chromium on the path")
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=chromium, args=flags)
            page = browser.new_page(viewport={"width": A4_PIXELS, "height": 1000})
            page.emulate_media(media="print")
            page.goto(page_file.resolve().as_uri())
            right = "Math.max(...[...document.querySelectorAll('table, img, p')]"
            return page.evaluate(right + ".map(e => e.getBoundingClientRect().right))") - A4_PIXELS

    return measure


@pytest.fixture
def check_report(tmp_path_factory, overflow_in_print):
    """Saves a Result, checks what every report promises, and returns the folder."""

    def check(result):
        folder = tmp_path_factory.mktemp("report")
        result.save(folder)
        page = (folder / "report.html").read_text(encoding="utf-8")
        assert result.summary.endswith(".")
        assert page.index('class="findings"') < page.index("<figure>") < page.index("<h2>Methods")
        expected = {f"{name}.csv" for name in result.tables}
        expected |= {f"figure-{name}.svg" for name in result.figures}
        assert expected <= {file.name for file in folder.iterdir()}
        for name, figure in result.figures.items():
            assert _is_labelled(figure, "x"), f"{name} has no label on its x axis"
            assert _is_labelled(figure, "y"), f"{name} has no label on its y axis"
            for legend in figure.legends:
                lines = [line for line in legend.legend_handles if isinstance(line, Line2D)]
                for one, other in combinations(lines, 2):
                    assert _look(one) != _look(other), f"{name} has lines alike but for colour"
        assert overflow_in_print(folder / "report.html") <= 1
        return folder

    return check


def _is_labelled(figure, axis):
    return getattr(figure, f"get_sup{axis}label")() or any(
        getattr(axes, f"get_{axis}label")() for axes in figure.axes
    )


def _look(line):
    return line.get_linestyle(), line.get_marker(), line.get_linewidth()
