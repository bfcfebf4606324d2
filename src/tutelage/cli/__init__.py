"""The `tutelage` command: it registers every subcommand, and turns errors into exit statuses.

The subcommands are grouped by subject, in `courses`, `learners`, `admin`, `skills_models`,
`diagnosis` and `demos`. A command's docstring is its help text, and is published in the command
reference. Each command imports what it needs when it runs, so that `--help` is quick.
"""

import atexit
import gc
import io
import os
import sys
from typing import Annotated

import typer

from tutelage.cli import diagnosis, skills_models
from tutelage.cli.admin import keys, serve
from tutelage.cli.courses import authoring, definitions, experiments, refits, releases, simulation
from tutelage.cli.demos.command import demo
from tutelage.cli.learners import beliefs, data, insights, logs, overrides, record, roster
from tutelage.cli.output import complain
from tutelage.core.errors import TutelageError

app = typer.Typer(
    help="Tutelage tells a tutoring platform what a learner should do next.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"max_content_width": 100},
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"tutelage {version('tutelage')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


for _command in (
    demo,
    serve.serve,
    logs.inspect,
    skills_models.fit,
    skills_models.evaluate,
    skills_models.predict,
    skills_models.cross_validate,
    diagnosis.diagnose,
    skills_models.suggest,
):
    app.command()(_command)
app.command("compile")(skills_models.compile_kernels)
app.command("import")(logs.import_log)
app.command()(record.record)
app.command("next")(beliefs.next_action)
app.command()(refits.refit)
app.command()(simulation.plan)
app.command()(simulation.simulate)
app.add_typer(insights.app)
app.add_typer(data.app)
definitions.app.command()(authoring.create)
app.add_typer(definitions.app, name="course")
beliefs.app.command()(roster.move)
beliefs.app.command()(overrides.mark)
beliefs.app.command()(overrides.seed)
beliefs.app.command()(overrides.place)
beliefs.app.command()(roster.merge)
app.add_typer(beliefs.app, name="learner")
app.add_typer(releases.app, name="release")
app.add_typer(experiments.app, name="experiment")
app.add_typer(keys.app, name="key")


def main() -> None:
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # it would repeat our errors, less clearly
    # Kubernetes sets TUTELAGE_PORT=tcp://... for a Service named tutelage, and so on for others.
    for name, value in list(os.environ.items()):
        if name.startswith("TUTELAGE_") and name.endswith("_PORT") and value.startswith("tcp://"):
            del os.environ[name]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # ids can hold what the locale cannot
    # Imports and large courses make many lasting objects, which the collector would go through
    # again and again, and once more at exit. That took a fifth of a small fit's time.
    if sys.argv[1:2] != ["serve"]:
        gc.set_threshold(500_000)
        atexit.register(gc.freeze)
    try:
        app(prog_name="tutelage")
    except TutelageError as error:
        complain("error", error)
        sys.exit(1)
    except UnicodeEncodeError as error:  # an argument that was not valid in the locale's encoding
        complain("error", f"{error.object!r} is not valid text")
        sys.exit(1)
