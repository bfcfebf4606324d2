"""Putting values into messages for people."""


def quote(value: object, width: int = 80) -> str:
    """Show a user's value in a message: quoted, escaped and of bounded length."""
    text = repr(value)
    return text if len(text) <= width else f"{text[: width - 20]}...{text[-17:]}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
