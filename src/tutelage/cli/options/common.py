"""Arguments and options that several commands share. Most also have an environment variable."""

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
ClassId = Annotated[
    str,
    typer.Option(
        "--class", help="The learner's class (group). Recording an event with another moves them."
    ),
]
EventId = Annotated[
    str | None,
    typer.Option(help="Your own id for the event, so that a repeat is recorded only once."),
]
EventTime = Annotated[
    str | None, typer.Option(help="The time, in ISO 8601; UTC if it has no zone. Default: now.")
]
ModelPath = Annotated[Path, typer.Argument(help="A model file from `fit`.")]
CourseOrModel = Annotated[
    str,
    typer.Argument(metavar="COURSE|MODEL_FILE", help="A live course's id, or a skills model file."),
]
CoursePath = Annotated[Path, typer.Argument(help="A course file, in YAML or JSON.")]
Columns = Annotated[
    list[str] | None,
    setting(
        "--column",
        "Name the column that plays a role, if it is not recognised. Repeatable.",
        metavar="ROLE=NAME",
    ),
]
Encoding = Annotated[
    str | None,
    setting("--encoding", "The file's encoding, if it is not UTF-8, UTF-16 or Windows-1252."),
]
Json = Annotated[bool, setting("--json", "Print the result as JSON.")]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask for confirmation.")]
Timeout = Annotated[
    float, setting("--timeout", "Seconds allowed for each call.", min=0.001, max=86400)
]
RedisUrl = Annotated[
    str | None, setting("--redis-url", "Use the Redis at this URL as the store, instead of SQLite.")
]
Seed = Annotated[int, setting("--seed", "The random seed.", min=0, max=2**32 - 1)]
PassScore = Annotated[
    float, setting("--pass-score", "The lowest score that counts as a right answer.")
]


@dataclass(frozen=True, repr=False)
class ServerOptions:
    """How a command reaches a server. The fields are keywords of `Client`."""

    address: Annotated[
        str, setting("--address", "The HOST:PORT of the server, or of the learner-state service.")
    ] = LOCAL
    timeout: Timeout = 10.0
    api_key: Annotated[str | None, setting("--api-key", "The API key, if one is needed.")] = None
    tenant: Annotated[
        str | None,
        setting("--tenant", "The tenant to act for, if the API key does not determine it."),
    ] = None
    tls: Annotated[bool, setting("--tls", "Use TLS. Each --tls-* option implies it.")] = False
    tls_ca: Annotated[
        Path | None,
        setting(
            "--tls-ca",
            "A PEM file of the certificate authority to trust, if it is not a public one.",
        ),
    ] = None
    tls_cert: Annotated[
        Path | None,
        setting("--tls-cert", "A PEM file of this client's certificate, for mutual TLS."),
    ] = None
    tls_key: Annotated[
        Path | None, setting("--tls-key", "A PEM file of the private key for --tls-cert.")
    ] = None
    tls_server_name: Annotated[
        str | None,
        setting(
            "--tls-server-name",
            "The name in the server's certificate, if it is not the host in --address.",
        ),
    ] = None

    def connect(self, policy_address: str | None = None) -> "Client":
        from tutelage.client import Client

        return Client(**asdict(self), policy_address=policy_address, wait_for_rate=True)


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command take a group of options as one object, such as `ServerOptions`.

    Typer sees the parameters of the class's constructor in place of each parameter whose annotation
    is a class. The command receives the instance that they build.
    """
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
    """Parse a repeatable option whose values have a `form` such as ROLE=NAME."""
    found = {}
    for value in values or ():
        key, equals, found[key] = value.partition("=")
        if not equals:
            raise InvalidArgument(f"{flag} {quote(value)} is not {form}")
    return found


def actor() -> str:
    """The user's name, which a release's history records as the author of a change."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "cli"
