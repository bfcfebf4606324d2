"""The page: one HTML file that loads nothing from elsewhere.

A saved page carries its documents, in base64. A live page has none, and asks its own server. Either
way the scripts put users' text only into text nodes and attributes.
"""

import base64
from collections.abc import Iterable
from functools import cache
from hashlib import sha256
from html import escape
from importlib.resources import files
from string import Template

_ASSETS = files("tutelage.report") / "assets"
# A script may use those in earlier folders as it loads, and any other once the page has started.
_SCRIPT_FOLDERS = ("base", "data", "pictures", "parts", "views", "app")


def saved_page(title: str, documents: Iterable[tuple[str, bytes]]) -> str:
    """A page with the documents that are given, each under its name."""
    data = "\n".join(
        f'<script id="saved-{name}" type="text/plain">{base64.b64encode(each).decode()}</script>'
        for name, each in documents
    )
    return _page(f"{title}: class report", policy(live=False), data)


@cache
def live_page() -> str:
    return _page("Tutelage", policy(live=True), "")


def policy(live: bool) -> str:
    """The content security policy. A picture can only come from the page's own data."""
    return (
        f"default-src 'none'; style-src {_hash(_style())}; script-src {_hash(_script())}; "
        "img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    ) + "; connect-src 'self'" * live


def _page(title: str, rules: str, data: str) -> str:
    return Template((_ASSETS / "page.html").read_text(encoding="utf-8")).substitute(
        title=escape(title), policy=rules, style=_style(), script=_script(), data=data
    )


@cache
def _style() -> str:
    return _joined("styles")


@cache
def _script() -> str:
    return "\n".join(['"use strict";', *map(_joined, _SCRIPT_FOLDERS)])


def _joined(folder: str) -> str:
    found = sorted((_ASSETS / folder).iterdir(), key=lambda file: file.name)
    wanted = (file for file in found if file.name.endswith((".js", ".css")))
    return "\n".join(file.read_text(encoding="utf-8") for file in wanted)


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(sha256(text.encode()).digest()).decode()}'"
