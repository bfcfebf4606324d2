"""Using the page as a person would, and reading what it shows."""

import re

import pytest

from tests.support.courses import model
from tutelage.formats.model_file import ModelFile

NOT_STARTED = "\N{EN DASH}"

_ROWS = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent.trim()))"
# The first task lets a pending hashchange begin its drawing.
_SETTLED = """async () => {
    do await new Promise((done) => setTimeout(done, 10));
    while (document.querySelector("main[aria-busy]") || acting);
}"""


def settled(page):
    page.evaluate(_SETTLED)
    return page


def press(page, text, within="body"):
    """Use the link or button with this name, by keyboard."""
    area = page.locator(within)
    link, button = (area.get_by_role(role, name=text, exact=True) for role in ("link", "button"))
    link.or_(button).first.press("Enter")
    return settled(page)


def choose(page, key, text):
    page.select_option(f"#{key}", label=text)
    return settled(page)


def search(page, key, text):
    page.fill(f"#{key}", text)
    return settled(page)


def rows(page, part):
    return page.eval_on_selector_all(f"#{part} tbody tr", _ROWS)


def names(page, part):
    return [row[0] for row in rows(page, part)]


def shares(*cells):
    return [int(re.search(r"(\d+)%", cell)[1]) / 100 for cell in cells]


def near(*values):
    """As near as whole percentages allow, some of which are means of others."""
    return pytest.approx(list(values), abs=0.0101)


def files(folder, log, **changes):
    """A model file, and a log of (learner, class, skill, right)."""
    ModelFile(model=model(**changes)).write(folder / "model.json")
    lines = (f"{learner},{group},{skill},{int(right)}\n" for learner, group, skill, right in log)
    (folder / "log.csv").write_text("learner,class_id,skill,correct\n" + "".join(lines))
    return folder / "model.json", folder / "log.csv"
