"""Seeing what the engine believes, and why."""

import typer

app = typer.Typer()
