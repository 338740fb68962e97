"""The manual points at things that exist, and its reference says what the source says."""

import re
import runpy
from collections import Counter
from pathlib import Path

import pytest

import renata

REPO = Path(__file__).parents[1]
MANUAL = ["data/README.md", *sorted(f"docs/{page.name}" for page in REPO.glob("docs/*.md"))]

# A path in backticks may start at any of these.
ROOTS = [REPO, REPO / "src/renata", REPO / "src/renata/methods"]
SOURCE_PATH = re.compile(r"(src|tests|benchmarks|docs|\.ci|\.github)/[\w./-]*|[\w./-]+\.py")
READERS_OWN = {"methods/mean_match.py", "methods/nearest_centre.py"}


def prose(page):
    return re.sub(r"(?ms)^```.*?^```$", "", page.read_text("utf-8"))


def anchors(page):
    """Of its headings, as GitHub makes them: a repeated one gets a number."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    counts = Counter(re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings)
    return {f"{name}-{n}" if n else name for name in counts for n in range(counts[name])}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("name", ["README.md", "CHANGELOG.md", *MANUAL])
def test_every_link_leads_somewhere(name):
    page = REPO / name
    links = re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page))
    assert [link for link in links if not leads_somewhere(page, link)] == []


@pytest.mark.parametrize("name", ["README.md", *MANUAL])  # a changelog names what has gone
def test_every_source_path_exists(name):
    page = REPO / name
    words = (word for code in re.findall(r"`([^`]+)`", prose(page)) for word in code.split())
    paths = set(filter(SOURCE_PATH.fullmatch, words)) - READERS_OWN
    assert [path for path in sorted(paths) if not any((at / path).exists() for at in ROOTS)] == []


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"(?m)^\| \[.*?\]\((.*?)\)", prose(REPO / "README.md")))
    assert listed >= set(MANUAL)


def test_the_reference_is_current_and_has_every_public_name():
    script = runpy.run_path(str(REPO / "docs/make_reference.py"))
    written = script["PAGE"].read_text("utf-8")
    assert written == script["page"](), "run: python docs/make_reference.py"
    assert [name for name in renata.__all__ if f"### renata.{name}\n" not in written] == []


def test_the_reports_are_small_enough_to_clone():
    files = (path for path in (REPO / "reports").rglob("*") if path.is_file())
    assert 0 < sum(file.stat().st_size for file in files) < 25e6
