"""The arguments and options that several commands share. Each option has a variable too."""

import functools
import getpass
import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tutelage.core.errors import InvalidArgument
from tutelage.core.wording import quote

if TYPE_CHECKING:
    from tutelage.client import Client

LOCAL = "127.0.0.1:50051"


def setting(flag: str, help: str, **details: Any) -> Any:
    """An option that `TUTELAGE_<FLAG>` can also set."""
    variable = "TUTELAGE_" + flag.partition("/")[0].removeprefix("--").replace("-", "_").upper()
    return typer.Option(flag, help=help, envvar=variable, **details)


CourseId = Annotated[str, typer.Argument(help="The course's id.")]
LearnerId = Annotated[str, typer.Argument(help="The learner's id.")]
ClassId = Annotated[str, typer.Option("--class", help="The learner's class, if none is stored.")]
ModelPath = Annotated[Path, typer.Argument(help="A model file from `fit`.")]
CoursePath = Annotated[Path, typer.Argument(help="A course file, in YAML or JSON.")]
Columns = Annotated[
    list[str] | None,
    setting("--column", "Which column has a role. Repeatable.", metavar="ROLE=NAME"),
]
Encoding = Annotated[str | None, setting("--encoding", "If not UTF-8, UTF-16 or Windows-1252.")]
Json = Annotated[bool, setting("--json", "Print the result as JSON.")]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask first, at a terminal.")]
Timeout = Annotated[
    float, setting("--timeout", "Seconds allowed for each call.", min=0.001, max=86400)
]
RedisUrl = Annotated[str | None, setting("--redis-url", "Store in this Redis instead of SQLite.")]
Seed = Annotated[int, setting("--seed", "The random seed.", min=0, max=2**32 - 1)]
PassScore = Annotated[float, setting("--pass-score", "The least score that counts as right.")]


@dataclass(frozen=True, repr=False)
class ServerOptions:
    """How a command reaches a server. The fields are keywords of `Client`."""

    address: Annotated[str, setting("--address", "The server, or the learner-state service.")] = (
        LOCAL
    )
    timeout: Timeout = 10.0
    api_key: Annotated[str | None, setting("--api-key", "The API key, if one is needed.")] = None
    tenant: Annotated[str | None, setting("--tenant", "The tenant, if no API key decides it.")] = (
        None
    )
    tls: Annotated[bool, setting("--tls", "Use TLS. Each --tls-* option implies it.")] = False
    tls_ca: Annotated[Path | None, setting("--tls-ca", "The CA to trust, if not public.")] = None
    tls_cert: Annotated[Path | None, setting("--tls-cert", "A certificate, for mutual TLS.")] = None
    tls_key: Annotated[Path | None, setting("--tls-key", "Its private key.")] = None
    tls_server_name: Annotated[
        str | None, setting("--tls-server-name", "The server's name, if not that in --address.")
    ] = None

    def connect(self, policy_address: str | None = None) -> "Client":
        from tutelage.client import Client

        return Client(**asdict(self), policy_address=policy_address, wait_for_rate=True)


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer each parameter whose type is a class of ours as the parameters that make one."""
    own = inspect.signature(command).parameters
    groups = {
        name: inspect.signature(parameter.annotation).parameters
        for name, parameter in own.items()
        if inspect.isclass(parameter.annotation)
    }
    shown = (groups[name].values() if name in groups else [each] for name, each in own.items())
    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in chain.from_iterable(shown)]

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        for name, members in groups.items():
            arguments[name] = own[name].annotation(**{key: arguments.pop(key) for key in members})
        command(**arguments)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def pairs(flag: str, form: str, values: list[str] | None) -> dict[str, str]:
    """The values of a repeatable option, each of which has a `form` such as ROLE=NAME."""
    found = {}
    for value in values or ():
        key, equals, found[key] = value.partition("=")
        if not equals:
            raise InvalidArgument(f"{flag} {quote(value)} is not {form}")
    return found


def actor() -> str:
    """Who a release's history says made a change."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "cli"
