"""Putting values into messages for people."""

from collections.abc import Iterable


def quote(value: object, width: int = 80) -> str:
    """Show a user's value in a message: quoted, escaped and of bounded length."""
    text = repr(value)
    return text if len(text) <= width else f"{text[: width - 20]}...{text[-17:]}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def first_few(values: Iterable[str], most: int = 5) -> str:
    """The first few of some ids or names, quoted."""
    listed = list(values)
    more = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(map(quote, listed[:most])) + more


def finding(problem: str, names: Iterable[str], most: int = 5) -> list[str]:
    """One line that reports a problem with some ids or names, or no line if there are none."""
    listed = first_few(names, most)
    return [f"{problem}: {listed}"] if listed else []
