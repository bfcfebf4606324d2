"""Warnings about ids that look like typos. The ids themselves are never changed."""

import re
from itertools import islice
from unicodedata import normalize

from tutelage.core.wording import quote
from tutelage.formats.logs.answer_log import AnswerLog
from tutelage.formats.logs.cells import NOTHING, ROUNDED

_ALIKE = "some ids differ only in case or Unicode form, and are kept apart, such as"
_DOUBTS = {
    ROUNDED.pattern: "looks rounded by a spreadsheet, which merges ids; use the file as exported",
    r"\d+\.0": "is kept as text, so is not the same id as its whole number",
    "(?s).*[\x80-\x9f].*": "looks garbled; if so, pass --encoding",
    "|".join(map(re.escape, NOTHING)): "is read as an id; if it means that there is none, empty it",
}


def likely_typos(log: AnswerLog) -> list[str]:
    """One remark for each kind of typo, with its first example."""
    found, skills = dict[str, str](), dict.fromkeys(log.skills)
    for role, ids in (("learner", log.learners), ("item", log.item_skills), ("skill", skills)):
        firsts: dict[str, str] = {}
        for each in ids:
            if (first := firsts.setdefault(normalize("NFKC", each).casefold(), each)) != each:
                found.setdefault(_ALIKE, f"{_ALIKE} {first[:80]!a} and {each[:80]!a}")
        odd = [each for each in ids if not each.isalnum() or each in NOTHING]
        for pattern, doubt in _DOUBTS.items():
            for each in islice(filter(re.compile(pattern).fullmatch, odd), 1):
                found.setdefault(doubt, f"the {role} {quote(each)} {doubt}")
    lists = (s for s in skills if any(p != s and p in skills for p in re.split("[;|,] ?", s)))
    remedy = "is read as one skill; if it is several, join them with ~~"
    return [*found.values(), *(f"{quote(each)} {remedy}" for each in islice(lists, 1))]
