"""Every link in the docs leads somewhere, and so does every page that the source names."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
SOURCES = ("benchmarks", "deploy", "examples", "proto", "scripts", "services", "src", "tests")
TEXT = {"", ".json", ".mjs", ".proto", ".py", ".tpl", ".txt", ".yaml"}


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors(page):
    """The anchors that GitHub gives to a page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


def resolves(target, anchor):
    return target.exists() and (not anchor or anchor in anchors(target))


def links(page):
    for link in re.findall(r'(?:\]\(|src=")([^)"]+)', prose(page)):
        if "://" not in link:
            path, _, anchor = link.partition("#")
            yield link, (page.parent / path).resolve() if path else page, anchor


def test_every_relative_link_and_anchor_resolves():
    broken = [
        f"{page.relative_to(ROOT)}: {link}"
        for page in PAGES
        for link, target, anchor in links(page)
        if not resolves(target, anchor)
    ]
    assert not broken, "\n".join(broken)


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    listed = {target for _, target, _ in links(index)}
    assert set(ROOT.resolve().glob("docs/**/*.md")) - listed == {index.resolve()}


def test_every_page_that_the_source_names_exists():
    named = [
        (file, path, anchor)
        for folder in SOURCES
        for file in (ROOT / folder).rglob("*")
        if file.suffix in TEXT and file.is_file() and "node_modules" not in file.parts
        for path, anchor in re.findall(
            r"(?<![\w/])(docs/[\w/-]+\.(?:md|png|svg))(?:#([\w-]+))?",
            file.read_text(encoding="utf-8", errors="replace"),
        )
    ]
    assert named
    assert not [entry for entry in named if not resolves(ROOT / entry[1], entry[2])]
