"""Taking data out, correcting it and erasing it."""

import typer

app = typer.Typer()
