"""Putting values into messages for people."""

from collections.abc import Iterable


def quote(value: object, width: int = 80) -> str:
    """Show a user's value in a message: quoted, escaped and of bounded length."""
    text = repr(value)
    return text if len(text) <= width else f"{text[: width - 20]}...{text[-17:]}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def first_few(values: Iterable[str]) -> str:
    """The first few of some ids or names, quoted."""
    listed = list(values)
    more = f" and {len(listed) - 5:,} more" if len(listed) > 5 else ""
    return ", ".join(map(quote, listed[:5])) + more
