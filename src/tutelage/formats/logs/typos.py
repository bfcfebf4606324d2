"""Warnings about ids that look like typos. The ids themselves are never changed."""

import re
from collections.abc import Collection, Iterator
from unicodedata import normalize

from tutelage.core.wording import quote
from tutelage.formats.logs.cells import NOTHING, ROUNDED

_GARBLED = re.compile("[\x80-\x9f]")


def likely_typos(
    learners: Collection[str], items: Collection[str], skills: Collection[str]
) -> list[str]:
    """One remark for each kind of typo, with its first example."""
    found: dict[str, str] = {}
    for role, ids in (("learner", learners), ("item", items), ("skill", skills)):
        for kind, remark in _typos(role, ids):
            found.setdefault(kind, remark)
    return list(found.values())


def _typos(role: str, ids: Collection[str]) -> Iterator[tuple[str, str]]:
    firsts: dict[str, str] = {}
    for each in ids:
        if (first := firsts.setdefault(normalize("NFKC", each).casefold(), each)) != each:
            remark = "some ids differ only in case or Unicode form, and are kept apart, such as"
            yield "alike", f"{remark} {first[:80]!a} and {each[:80]!a}"
        if ROUNDED.fullmatch(each):
            remark = "looks rounded by a spreadsheet, which makes several ids into one"
            yield "rounded", f"the {role} {quote(each)} {remark}; use the file as it was exported"
        if _GARBLED.search(each):
            yield "garbled", f"the {role} {quote(each)} looks garbled; if so, pass --encoding"
        if each in NOTHING:
            yield (
                "nothing",
                f"{quote(each)} is read as the id of one {role}; if it is none, empty it",
            )
        if role == "skill" and any(p != each and p in ids for p in re.split("[;|,] ?", each)):
            yield "list", f"{quote(each)} is read as one skill; if it is several, join them with ~~"
