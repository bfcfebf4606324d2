"""A table with a row for each learner and a column for each item, as teachers keep results."""

import re
from collections import Counter
from collections.abc import Sequence

import polars as pl

from tutelage.core.errors import InvalidArgument
from tutelage.core.ids import digest_all
from tutelage.core.wording import first_few
from tutelage.formats.logs.cells import Skip, read_number, read_score, share
from tutelage.formats.logs.dialects.plain import USUAL_NAMES, fitted
from tutelage.formats.logs.dialects.quizzes import BLANKS, EMAIL, UNMARKED, Quiz
from tutelage.formats.logs.rows import RowBatch
from tutelage.formats.tables.roles import Match, fold_name, has_corner

_NO_ITEM = re.compile(
    r"total.*|.*total|(raw|sum)?(score|sum)|percent.*|average|mean|grade\d*|marks?|result|"
    r"pass(ed)?|sex|gender|(fe)?male|age|year|group|class|school|form|weight|rank|"
)
_KEY = "it is an answer key, so the cells may be what was answered; give only marks, and no key"


class Matrix(Quiz):
    """Every column of outcomes is an item. It has no signs, so it is tried when all else fails."""

    name = "matrix"
    usual = {
        "learner": f"{USUAL_NAMES['learner']} id person_id person subject_id respondent_id "
        "respondent examinee_id examinee participant_id participant candidate unnamed_0",
        "email": EMAIL,
        **{role: USUAL_NAMES[role] for role in ("time", "date", "class", "attempt")},
    }
    _unnamed, _rows, _doubtful = "", 0, ""

    def _match(self, header: Sequence[str]) -> Match:
        positions, fault = super()._match(header)
        if has_corner(header) and not {"learner", "email"} & {*positions, *self.mapped}:
            return positions | {"learner": 0}, fault if any(self.mapped.values()) else None
        return positions, fault

    def may_be_unnamed(self) -> bool:
        return not self._who() and not any(self.mapped.values())

    def is_evident(self) -> bool:
        """Whether it names each learner once, and has several columns that can only be outcomes."""
        self._doubtful = "(?i)y(es)?|no?"  # they may be what was answered, and not how well
        first = None if self.table.fault else next(self.texts(self._who()), None)
        is_form = {"timestamp", "score"} <= {*self.folded}  # it holds responses
        if is_form or first is None or first.n_unique() < 0.9 * len(first):
            return False
        names = [self.header[at] for at in self._items()]
        return len(set(names)) == len(names) > 1

    def _who(self) -> dict[str, int]:
        return {role: at for role, at in self.positions.items() if role in ("learner", "email")}

    def _items(self) -> list[int]:
        free = {
            str(at): at
            for at, name in enumerate(self.header)
            if at not in self.positions.values() and not _NO_ITEM.fullmatch(fold_name(name))
        }
        balance = Counter[int]()
        for batch in self.texts(free):
            for key, at in free.items():
                balance[at] += sum(n * self._vote(c) for c, n in batch[key].value_counts().rows())
        # A column that is numbered like the items is one, even if its marks then prove bad.
        stems = {at: re.sub(r"\d+", "0", self.header[at]) for at in free.values()}
        numbered = {stem for at, stem in stems.items() if balance[at] > 0 and "0" in stem}
        items = [at for at, stem in stems.items() if balance[at] > 0 or stem in numbered]
        # Beside Q1, Q2 and so on, a column with no number says something else about the learner.
        coded = sum(bool(re.fullmatch(r"\w*\W?0", stems[at])) for at in items) > 1
        return [at for at in items if "0" in stems[at] or not coded]

    def _vote(self, cell: str) -> int:
        try:
            read_score(self.score("", cell))
        except (Skip, InvalidArgument) as error:
            return 0 if isinstance(error, Skip) else -1
        return -1 if re.fullmatch(self._doubtful, cell) else 1

    def survey(self) -> None:
        if not (items := self._items()):
            raise InvalidArgument("no column holds outcomes; for marks, pass --max-score N")
        self._ask((fitted(self.header[at]), at, None) for at in items)
        used = set(self.positions.values())
        unread = first_few(name for at, name in enumerate(self.header) if name and at not in used)
        rest = f"; not read: {unread}" if unread else ""
        self.remarks.append(f"the items are {first_few(self.maxima)}{rest}")
        if not (self.options.learner or self._who()):
            batches = self.texts({str(at): at for at in items})
            self._unnamed = digest_all((",".join(r) for b in batches for r in b.rows()), 8).hex()
            self.remarks.append("it names no learners, so they are named by its digest and row")
        if 0 not in used:
            self.positions["label"] = 0  # which may show that a row is an average

    def adapt(self, rows: RowBatch) -> None:
        names = rows["label"] + rows["learner"] + rows["email"]  # beside an id, Key is a surname
        rows.reject(pl.when(names.str.contains(r"(?i)answer.?key|^key$")).then(pl.lit(_KEY)))
        if self._unnamed:
            rows.set(learner=pl.format(self._unnamed + "-{}", pl.row_index() + self._rows + 1))
            self._rows += len(rows.frame)
        super().adapt(rows)

    def score(self, item: str, cell: str) -> str:
        if cell in BLANKS:
            raise Skip(UNMARKED)
        mark, most = read_number(cell), self.options.max_score
        return share(mark, most) if most and mark is not None else cell
