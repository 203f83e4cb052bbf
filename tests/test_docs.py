"""Runs each page's examples, top to bottom, in one empty folder.

Python blocks run, and so do the `ils` lines of sh blocks. A comment on the line above a block can
say `<!-- file: NAME -->` to save the block instead, or `<!-- not run: WHY -->`.
"""

import inspect
import re
import shlex
from pathlib import Path

import pytest

import ils_agents
import ils_experiments
import ils_gym

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(?:<!-- (file|not run): ([^\n]*) -->\n)?^```(\w*)\n(.*?)^```", re.M | re.S)


def examples(page):
    for note, argument, language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if note == "file":
            yield "file", (argument, code)
        elif not note and language == "python":
            yield "python", code
        elif not note and language == "sh":
            lines = code.replace("\\\n", " ").splitlines()
            yield from (("ils", line) for line in lines if line.startswith("ils "))


@pytest.mark.parametrize("page", [p for p in PAGES if any(examples(p))], ids=lambda p: p.name)
def test_examples_run(page, ils):
    namespace = {"__name__": "__main__"}
    for kind, example in examples(page):
        if kind == "file":
            Path(example[0]).write_text(example[1], encoding="utf-8")
        elif kind == "python":
            exec(compile(example, page.name, "exec"), namespace)
        else:
            ils(*shlex.split(example, comments=True)[1:])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("package", [ils_gym, ils_agents, ils_experiments])
def test_the_api_page_has_every_public_name_with_its_real_arguments(package):
    page = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    for name in package.__all__:
        assert re.search(rf"`{name}\b", page), name
        for shown in re.findall(rf"`{name}\((.*?)\)`", page):
            arguments = re.findall(r"\w+", shown)
            real = list(inspect.signature(getattr(package, name)).parameters)
            assert arguments == real[: len(arguments)], name


def test_the_readme_leads_to_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
