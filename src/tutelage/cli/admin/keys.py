"""`tutelage key`: managing API keys, in the store itself or through a server."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tutelage.cli.options.common import LOCAL, Json, RedisUrl, ServerOptions, grouped, setting
from tutelage.cli.output import complain, emit, fields, table
from tutelage.core.errors import InvalidArgument
from tutelage.core.keys import DEFAULT_TENANT, SCOPES

if TYPE_CHECKING:
    from tutelage.client import Client
    from tutelage_learner_state.admin.keys import Keys

app = typer.Typer(
    help="Create, list and revoke API keys: in the store, or with --api-key through a server.",
    no_args_is_help=True,
)

DataDir = Annotated[Path | None, setting("--data-dir", "The folder of the SQLite file.")]


@app.command()
@grouped
def create(
    scope: Annotated[
        list[str], typer.Option(help=f"What the key may do: {', '.join(SCOPES)}. Repeatable.")
    ],
    name: Annotated[str, typer.Option(help="A note of what the key is for.")] = "",
    *,
    data_dir: DataDir = None,
    redis_url: RedisUrl = None,
    server: ServerOptions,
    as_json: Json = False,
) -> None:
    """Create an API key and print it.

    The key is shown only this once. It belongs to the tenant that --tenant names, or to the default
    tenant. Through a server, it belongs to the caller's.
    """
    with _keys(server, redis_url, data_dir, creating=True) as keys:
        secret, key = keys.create_key(scope, name=name)
    emit(as_json, {"key": secret, **fields(key)}, secret)
    if not as_json:
        complain("note", f"key {key.id} opens the tenant {key.tenant}, and is not shown again")


@app.command("list")
@grouped
def list_keys(
    *,
    data_dir: DataDir = None,
    redis_url: RedisUrl = None,
    server: ServerOptions,
    as_json: Json = False,
) -> None:
    """List API keys, without their secrets.

    When it opens the store itself, it lists every tenant's keys unless --tenant names one.
    """
    with _keys(server, redis_url, data_dir) as keys:
        found = list(keys.list_keys())
    rows = [
        (
            key.id,
            key.tenant,
            ",".join(key.scopes),
            f"{key.create_time:%Y-%m-%d}",
            f"{key.revoke_time:%Y-%m-%d}" if key.revoke_time else "",
            key.name,
        )
        for key in found
    ]
    header = ("id", "tenant", "scopes", "created", "revoked", "name")
    emit(as_json, {"keys": found}, *table(header, rows))


@app.command()
@grouped
def revoke(
    key_id: Annotated[str, typer.Argument(help="The id that `key list` shows.")],
    *,
    data_dir: DataDir = None,
    redis_url: RedisUrl = None,
    server: ServerOptions,
    as_json: Json = False,
) -> None:
    """Revoke an API key permanently.

    Every server refuses the key within two seconds.
    """
    with _keys(server, redis_url, data_dir) as keys:
        key = keys.revoke_key(key_id)
    emit(as_json, fields(key), f"Revoked key {key.id} of the tenant {key.tenant}.")


@contextmanager
def _keys(
    server: ServerOptions, redis_url: str | None, data_dir: Path | None, creating: bool = False
) -> Iterator["Client | Keys"]:
    if not (redis_url or data_dir) and (server.api_key or server.address != LOCAL):
        with server.connect() as client:
            yield client
        return
    from tutelage_learner_state.admin.keys import Keys
    from tutelage_learner_state.store import SQLITE_FILE, open_store

    data_dir = data_dir or Path("tutelage-data")
    if not (redis_url or creating or (data_dir / SQLITE_FILE).exists()):
        raise InvalidArgument(
            f"there is no store in {data_dir}; give --data-dir, --redis-url or --api-key"
        )
    tenant = DEFAULT_TENANT if creating and server.tenant is None else server.tenant
    with closing(open_store(redis_url, data_dir, server.timeout)) as store:
        yield Keys(store, tenant)
