"""The manual's examples run, and its links and reference are current."""

import doctest
import re
import runpy
from pathlib import Path

import pytest

import partwise as pw

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in blocks(page):
        exec(compile(block, page.name, "exec"), names)


@pytest.mark.parametrize("name", [name for name in pw.__all__ if ">>>" in getattr(pw, name).__doc__])
def test_docstring_examples(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(getattr(pw, name).__doc__, {}, name, None, None)
    assert doctest.DocTestRunner().run(example).failed == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([\w./-]*)#?([\w-]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def test_the_reference_is_current():
    built = runpy.run_path(ROOT / "docs" / "build_reference.py")["reference"]()
    assert built == (ROOT / "docs" / "reference.md").read_text(encoding="utf-8"), "run make docs"


def test_the_topics_example_finds_its_three_subjects():
    topics = runpy.run_path(ROOT / "examples" / "topics.py")["topics"]
    assert sorted(words[0] for words in topics) == ["dough", "orbit", "soil"]


def test_the_unmixing_example_recovers_the_abundances():
    names = runpy.run_path(ROOT / "examples" / "unmixing.py")
    assert names["rank"] == 3
    assert names["error"] < 0.03
