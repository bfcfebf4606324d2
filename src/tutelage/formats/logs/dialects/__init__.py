"""The exports that are recognised by their columns. To add one, subclass `Dialect` and list it."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from tutelage.core.errors import InvalidArgument
from tutelage.core.wording import quote
from tutelage.formats.logs.dialects.assistments import Actions, Assistments
from tutelage.formats.logs.dialects.datashop import KddCup, Steps, Transactions
from tutelage.formats.logs.dialects.flashcards import Reviews, Revlog
from tutelage.formats.logs.dialects.matrix import Matrix
from tutelage.formats.logs.dialects.own import Export
from tutelage.formats.logs.dialects.plain import Dialect
from tutelage.formats.logs.dialects.pykt import Pykt
from tutelage.formats.logs.dialects.quizzes import Canvas, GoogleForms, Moodle, NewQuizzes
from tutelage.formats.logs.dialects.statements import Caliper, Xapi
from tutelage.formats.logs.options import LogOptions
from tutelage.formats.tables.containers import MAX_COLUMNS, Table
from tutelage.formats.tables.roles import Match, Matcher, fold_name

_LONG = (Export, Assistments, Actions, KddCup, Steps, Transactions, Reviews, Revlog, Xapi, Caliper)
_WIDE = (Pykt, Moodle, Canvas, NewQuizzes, GoogleForms, Matrix)
DIALECTS: dict[str, type[Dialect]] = {d.name or "plain": d for d in (*_LONG, *_WIDE, Dialect)}


def recognise(table_for: Callable[[Matcher], Table], options: LogOptions) -> Dialect:
    """The dialect of a table. One that no dialect knows may yet be a matrix."""
    if options.format not in (None, *DIALECTS):
        names = ", ".join(DIALECTS)
        raise InvalidArgument(f"--log-format is one of {names}, and not {quote(options.format)}")
    dialect = _opened(table_for, options)
    if dialect.table.bare and options.format != "matrix":
        remedy = "if each row is a learner's outcomes, pass --log-format matrix"
        raise InvalidArgument(f"it has no header; {remedy}")
    if not (fault := dialect.table.fault):
        return dialect
    is_long = {"item", "skill"} & dialect.positions.keys() or dialect.table.container == "json"
    if is_long or dialect.name or options.format:
        raise InvalidArgument(fault)
    matrix = _opened(table_for, replace(options, format="matrix"))
    if isinstance(matrix, Matrix) and matrix.is_evident():
        return matrix
    remedy = "if each row is a learner and each column an item, pass --log-format matrix"
    raise InvalidArgument(f"{fault}; {remedy}")


def _opened(table_for: Callable[[Matcher], Table], options: LogOptions) -> Dialect:
    def dialect_of(header: Sequence[str]) -> Dialect:
        folded = set(map(fold_name, header))
        known = (each for each in DIALECTS.values() if each.knows(header, folded))
        return (DIALECTS.get(options.format or "") or next(known, Dialect))(header, options)

    def match(header: Sequence[str]) -> Match:
        if len(header) > MAX_COLUMNS:
            return {}, f"it has over {MAX_COLUMNS:,} columns"
        return (dialect := dialect_of(header)).positions, dialect.fault

    if len((table := table_for(match)).names) > MAX_COLUMNS:
        raise InvalidArgument(str(table.fault))
    (dialect := dialect_of(table.names)).table = table
    if isinstance(dialect, Matrix) and dialect.may_be_unnamed():
        dialect.table = table._replace(fault=None)
    return dialect
