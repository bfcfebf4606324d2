"""`tutelage backup` and `restore`, which open the store themselves and need no server."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tutelage.cli.admin.serve import AllowDataLoss, opened_store
from tutelage.cli.options.common import Json, RedisUrl, Yes, setting
from tutelage.cli.output import complain, confirm, emit, fields, progress_bar
from tutelage.core.errors import InvalidArgument
from tutelage.core.wording import count

if TYPE_CHECKING:
    from tutelage_learner_state.admin.backup_file import Summary
    from tutelage_learner_state.store.base import Store
    from tutelage_learner_state.store.records import StoredRecord

_STORE_TIMEOUT = 60.0

DataDir = Annotated[Path, setting("--data-dir", "The folder of the SQLite file.")]


def backup(
    file: Annotated[Path, typer.Argument(help="The backup to write.")],
    data_dir: DataDir = Path("tutelage-data"),
    redis_url: RedisUrl = None,
    as_json: Json = False,
) -> None:
    """Copy everything in a store to one file.

    It opens the store itself, so give it the same --data-dir or --redis-url as `serve`. Servers may
    keep running meanwhile.
    """
    from tutelage.formats.files.writing import new_file
    from tutelage_learner_state.admin.backup import back_up
    from tutelage_learner_state.store import SQLITE_FILE

    if file.resolve().name in (SQLITE_FILE + end for end in ("", "-wal", "-shm")):
        raise InvalidArgument(f"{file} is the name of a store's own file; choose another")
    with (
        _existing_store(redis_url, data_dir) as store,
        new_file(file, private=True, packed=True) as out,
    ):
        summary = back_up(store, out)
    if not summary.courses:
        complain("warning", "the store has no courses; is it the right one?")
    emit(as_json, fields(summary), f"Wrote {_contents(summary)} to {file}.")


def restore(
    file: Annotated[Path, typer.Argument(help="A file that `backup` wrote.")],
    data_dir: DataDir = Path("tutelage-data"),
    redis_url: RedisUrl = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Delete the store's courses and events first.")
    ] = False,
    keys: Annotated[bool, typer.Option("--keys", help="Restore the API keys too.")] = False,
    erasures_from: Annotated[
        str | None,
        typer.Option(
            help="A data folder, Redis URL or newer backup, from which to apply the erasures and "
            "key revocations made since this backup."
        ),
    ] = None,
    yes: Yes = False,
    allow_data_loss: AllowDataLoss = False,
    as_json: Json = False,
) -> None:
    """Fill a store from a backup.

    It opens the store itself and needs no server. If it is interrupted, run it again.
    """
    from tutelage.formats.files.text import naming
    from tutelage_learner_state.admin.restore import restore

    newer = _shared_records(erasures_from) if erasures_from else []
    if replace:
        confirm("Delete the store's courses, and every event since the backup?", yes)
    with (
        naming(file),
        file.open("rb") as source,
        opened_store(redis_url, data_dir, _STORE_TIMEOUT, allow_loss=allow_data_loss) as store,
        progress_bar("restoring") as bar,
    ):
        restored = restore(store, source, bar, replace=replace, with_keys=keys, newer=newer)
    summary = restored.summary
    done = "Already restored" if restored.duplicate else "Restored"
    but = f", but for {count(restored.erased, 'erased learner')}" if restored.erased else ""
    lines = [f"{done} {_contents(summary)} as of {summary.time:%Y-%m-%d %H:%M:%S} UTC{but}."]
    if restored.keys and not (keys or replace):
        lines.append(f"Left out {count(restored.keys, 'API key')}, which --keys would restore.")
    if not (replace or erasures_from or restored.duplicate):
        lines.append(
            "If anyone was erased or any key revoked after the backup, run it again with "
            "--erasures-from the old store or a newer backup."
        )
    counts = {name: getattr(restored, name) for name in ("erased", "keys", "duplicate")}
    emit(as_json, fields(summary) | counts, *lines)


def _shared_records(source: str) -> list["StoredRecord"]:
    from tutelage.formats.files.text import naming
    from tutelage_learner_state.admin.restore import (
        tenant_records_in_backup,
        tenant_records_in_store,
    )

    path, url = Path(source), source if "://" in source else None
    if not (url or path.is_dir()):
        with naming(path), path.open("rb") as file:
            return tenant_records_in_backup(file)[0]
    with _existing_store(url, path) as store:
        if records := list(tenant_records_in_store(store)):
            return records
    raise InvalidArgument("the store that --erasures-from names is empty; is it the right one?")


def _existing_store(redis_url: str | None, data_dir: Path) -> "closing[Store]":
    from tutelage_learner_state.store import SQLITE_FILE, open_store

    if not (redis_url or (data_dir / SQLITE_FILE).exists()):
        raise InvalidArgument(f"there is no store in {data_dir}; name its folder or its Redis URL")
    return closing(open_store(redis_url, data_dir, _STORE_TIMEOUT))


def _contents(summary: "Summary") -> str:
    return (
        f"{count(summary.courses, 'course')}, {count(summary.learners, 'learner')} "
        f"and {count(summary.events, 'event')}"
    )
