"""The little Markdown that the reference pages need."""

from collections.abc import Iterable, Sequence


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A table, or nothing if there are no rows."""
    body = [_row(row) for row in rows]
    return "\n".join([_row(header), "|---" * len(header) + "|", *body]) if body else ""


def link(heading: str) -> str:
    """A link to a heading on the same page."""
    return f"[`{heading}`](#{heading.lower().replace('.', '').replace(' ', '-')})"


def _row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in cells) + " |"
