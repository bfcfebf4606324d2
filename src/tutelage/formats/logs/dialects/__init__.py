"""The exports that are recognised by their columns. To add one, subclass `Dialect` and list it."""

from collections.abc import Sequence

from tutelage.core.errors import InvalidArgument
from tutelage.core.wording import quote
from tutelage.formats.logs.columns import USUAL_NAMES
from tutelage.formats.logs.dialects.assistments import Assistments
from tutelage.formats.logs.dialects.datashop import KddCup, Steps, Transactions
from tutelage.formats.logs.dialects.flashcards import Reviews, Revlog
from tutelage.formats.logs.dialects.own import Export
from tutelage.formats.logs.dialects.plain import Dialect
from tutelage.formats.logs.dialects.pykt import Pykt
from tutelage.formats.logs.dialects.statements import Caliper, Xapi
from tutelage.formats.logs.dialects.wide import Canvas, GoogleForms, Matrix, Moodle
from tutelage.formats.logs.options import LogOptions
from tutelage.formats.tables.containers import MAX_COLUMNS
from tutelage.formats.tables.roles import Roles, fold_name

_KNOWN = (Export, Assistments, KddCup, Steps, Transactions, Reviews, Revlog, Xapi, Caliper, Pykt)
DIALECTS: dict[str, type[Dialect]] = {
    each.name or "plain": each for each in (*_KNOWN, Moodle, Canvas, GoogleForms, Matrix, Dialect)
}


class DialectMatcher:
    """Matches a header with the first dialect that recognises it."""

    def __init__(self, options: LogOptions) -> None:
        Roles(USUAL_NAMES, (), options.columns)  # which refuses a mistyped role
        if options.format not in (None, *DIALECTS):
            raise InvalidArgument(
                f"--log-format is one of {', '.join(DIALECTS)}, and not {quote(options.format)}"
            )
        self._options = options

    def dialect(self, header: Sequence[str]) -> Dialect:
        folded = set(map(fold_name, header := header[:MAX_COLUMNS]))
        known = (each for each in DIALECTS.values() if each.knows(header, folded))
        chosen = DIALECTS.get(self._options.format or "") or next(known, Dialect)
        return chosen(header, self._options)

    def positions(self, header: Sequence[str]) -> dict[str, int]:
        return self.dialect(header).positions

    def fault(self, header: Sequence[str]) -> str | None:
        if len(header) > MAX_COLUMNS:
            return f"it has over {MAX_COLUMNS:,} columns"
        return self.dialect(header).fault
