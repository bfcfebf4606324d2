"""`tutelage backup` and `restore`, which open the store themselves and need no server."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tutelage.cli.options import Json, RedisUrl, setting
from tutelage.cli.output import complain, emit, fields, progress_bar
from tutelage.cli.serve import opened_store
from tutelage.core.errors import InvalidArgument
from tutelage.core.words import count

if TYPE_CHECKING:
    from tutelage_learner_state.backup_file import Summary

_STORE_TIMEOUT = 60.0

DataDir = Annotated[Path, setting("--data-dir", "The folder of the SQLite file.")]


def backup(
    file: Annotated[Path, typer.Argument(help="The backup to write.")],
    data_dir: DataDir = Path("tutelage-data"),
    redis_url: RedisUrl = None,
    as_json: Json = False,
) -> None:
    """Copy everything in a store to one file. Servers may keep running."""
    from tutelage.formats.writing import private_file
    from tutelage_learner_state.backup import back_up
    from tutelage_learner_state.store import SQLITE_FILE, open_store

    database = data_dir / SQLITE_FILE
    if not (redis_url or database.exists()):
        raise InvalidArgument(f"there is no store in {data_dir}; give --data-dir or --redis-url")
    if file.resolve().name in (SQLITE_FILE + end for end in ("", "-wal", "-shm")):
        raise InvalidArgument(f"{file} is the name of a store's own file; choose another")
    with (
        closing(open_store(redis_url, data_dir, _STORE_TIMEOUT)) as store,
        private_file(file) as out,
    ):
        summary = back_up(store, out)
    if not summary.courses:
        complain("warning", "the store has no courses; is it the right one?")
    emit(as_json, fields(summary), f"Wrote {_contents(summary)} to {file}.")


def restore(
    file: Annotated[Path, typer.Argument(help="A file from `backup`.")],
    data_dir: DataDir = Path("tutelage-data"),
    redis_url: RedisUrl = None,
    as_json: Json = False,
) -> None:
    """Fill an empty store from a backup. If it is cut short, run it again."""
    from tutelage.formats.text import naming
    from tutelage_learner_state import backup

    with (
        naming(file),
        file.open("rb") as source,
        opened_store(redis_url, data_dir, _STORE_TIMEOUT) as store,
        progress_bar("restoring") as bar,
    ):
        restored = backup.restore(store, source, bar)
    summary = restored.summary
    done = "Already restored" if restored.duplicate else "Restored"
    but = f", but for {count(restored.erased, 'erased learner')}" if restored.erased else ""
    emit(
        as_json,
        fields(summary) | {"erased": restored.erased, "duplicate": restored.duplicate},
        f"{done} {_contents(summary)} as of {summary.time:%Y-%m-%d %H:%M:%S} UTC{but}.",
    )


def _contents(summary: "Summary") -> str:
    return (
        f"{count(summary.courses, 'course')}, {count(summary.learners, 'learner')} "
        f"and {count(summary.events, 'event')}"
    )
