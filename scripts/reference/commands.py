"""The command reference, from the Typer app."""

import inspect
from collections import Counter
from collections.abc import Iterator
from enum import Enum
from typing import Any

import typer.main

from scripts.reference.markdown import link, table
from tutelage.cli import app

SHARED_BY = 6
"""An option that this many commands have is described once, at the end of the page."""

HEADER = ("Argument or option", "Meaning", "Default", "Variable")


def page() -> Iterator[str]:
    commands = dict(sorted(_commands(typer.main.get_command(app), "tutelage")))
    uses = Counter(_row(p) for command in commands.values() for p in _options(command))
    shared = {row for row, count in uses.items() if count >= SHARED_BY}

    yield "# Commands"
    yield "[Command line](cli.md) describes output, exit codes and JSON keys."
    yield table(
        ("Command", "Does"),
        ((link(name), _help(command).split("\n\n")[0]) for name, command in commands.items()),
    )
    for name, command in commands.items():
        arguments = [p for p in command.params if p.param_type_name == "argument"]
        own = [p for p in _options(command) if _row(p) not in shared]
        yield f"## {name}"
        yield f"`{' '.join([name, *map(_argument, arguments)])}`"
        yield _help(command)
        yield table(HEADER, map(_row, arguments + own))
        if others := [f"`{p.opts[0]}`" for p in _options(command) if p not in own]:
            yield f"[Shared options](#shared-options): {', '.join(others)}."
    yield "## Shared options"
    yield table(HEADER, sorted(shared))


def _commands(command: Any, name: str) -> Iterator[tuple[str, Any]]:
    if hasattr(command, "commands"):
        for word, subcommand in command.commands.items():
            yield from _commands(subcommand, f"{name} {word}")
    elif not command.hidden:
        yield name, command


def _help(command: Any) -> str:
    return inspect.cleandoc(command.help or "")


def _options(command: Any) -> list[Any]:
    return [p for p in command.params if p.param_type_name == "option" and not p.hidden]


def _argument(parameter: Any) -> str:
    name = parameter.metavar or parameter.name.upper()
    return name if parameter.required or name.startswith("[") else f"[{name}]"


def _row(parameter: Any) -> tuple[str, str, str, str]:
    if parameter.param_type_name == "argument":
        usage = _argument(parameter)
    else:
        usage = ", ".join(parameter.opts + parameter.secondary_opts)
        if not parameter.is_flag:
            usage += " " + (parameter.metavar or "VALUE")
    meaning = parameter.help or ""
    if choices := parameter.type_descriptor.choices:
        meaning += f" One of {', '.join(map(_code, choices))}."
    return f"`{usage}`", meaning, _default(parameter), _code(parameter.envvar)


def _default(parameter: Any) -> str:
    if parameter.required:
        return "required"
    if isinstance(parameter.show_default, str):
        return parameter.show_default
    return "" if callable(parameter.default) else _code(parameter.default)


def _code(value: object) -> str:
    if value is None or value is False or value in ("", (), []):
        return ""
    return f"`{value.value if isinstance(value, Enum) else value}`"
