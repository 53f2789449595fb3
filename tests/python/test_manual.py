"""The manual's links lead somewhere, the files that it names exist, and the README lists every page."""

import re

from toolchain import ROOT

README = ROOT / "README.md"
PAGES = sorted((ROOT / "docs").glob("*.md"))
TEXTS = [README, ROOT / "CHANGELOG.md", *PAGES]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def headings(page):
    return re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    if not target.exists():
        return False
    return not anchor or anchor in {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings(target)}


def test_every_relative_link_and_anchor_exists():
    links = [(page, link) for page in TEXTS for link in re.findall(r"\]\((?!https:)([^)]+)\)", prose(page))]
    assert links
    assert [f"{page.name}: {link}" for page, link in links if not leads_somewhere(page, link)] == []


def test_every_named_source_path_exists():
    path = r"(?<![\w/$.-])(?:\.ci|docs|host|include|kernels|tests|tools)/(?:[\w/.-]*[\w/])?"
    named = [(page, each) for page in TEXTS for each in re.findall(path, page.read_text(encoding="utf-8"))]
    assert len(named) > 50
    assert [f"{page.name}: {each}" for page, each in named if not (ROOT / each).exists()] == []


def test_every_named_program_has_a_source():
    folders = {"bench": ROOT / "tools" / "bench", "examples": ROOT / "kernels" / "examples"}
    text = "".join(page.read_text(encoding="utf-8") for page in TEXTS)
    named = re.findall(r"build/(bench|examples)/(\w+)", text)
    assert named
    assert [name for kind, name in named if not any(folders[kind].glob(f"{name}.*"))] == []


def test_the_readme_lists_every_page_under_its_title():
    listed = re.findall(r"^\| \[(.*?)\]\(docs/(.*?)\) \|", prose(README), re.MULTILINE)
    assert sorted(listed) == sorted((headings(page)[0].partition(":")[0], page.name) for page in PAGES)
