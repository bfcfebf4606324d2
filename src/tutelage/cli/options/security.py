"""The options of `tutelage serve` for API keys, TLS, and limits on calls and connections."""

import ipaddress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from tutelage.cli.options.common import setting
from tutelage.core.errors import InvalidArgument

if TYPE_CHECKING:
    from tutelage.rpc.serving.server import Safeguards
    from tutelage.rpc.tls import Tls

_SHORTEST_SERVICE_KEY = 16


@dataclass(frozen=True, repr=False)
class SecurityOptions:
    auth: Annotated[bool, setting("--auth", "Require an API key on every call.")] = False
    allow_anonymous: Annotated[
        bool, setting("--allow-anonymous", "Start without --auth, although the store has keys.")
    ] = False
    service_key: Annotated[
        str | None, setting("--service-key", "The secret with which workers act for any tenant.")
    ] = None
    tls_cert: Annotated[
        Path | None,
        setting("--tls-cert", "A PEM file of this process's certificate. It turns TLS on."),
    ] = None
    tls_key: Annotated[
        Path | None, setting("--tls-key", "A PEM file of the private key for --tls-cert.")
    ] = None
    tls_client_ca: Annotated[
        Path | None, setting("--tls-client-ca", "Require a client certificate from this CA.")
    ] = None
    tls: Annotated[bool, setting("--tls", "Reach learner-state and policy over TLS.")] = False
    tls_ca: Annotated[
        Path | None, setting("--tls-ca", "The CA of their certificates. Implies --tls.")
    ] = None
    tls_server_name: Annotated[
        str | None,
        setting(
            "--tls-server-name",
            "The name in their certificates, if it is not the host that is dialled.",
        ),
    ] = None
    insecure: Annotated[
        bool, setting("--insecure", "Allow listening beyond this machine without --auth and TLS.")
    ] = False
    rate_limit: Annotated[
        float,
        setting(
            "--rate-limit",
            "The calls, or rows of batches, that a tenant may send each second; 0 for no limit.",
            min=0,
        ),
    ] = 0.0
    max_waiting: Annotated[
        int,
        setting(
            "--max-waiting", "How many calls may wait for a thread before more are refused.", min=1
        ),
    ] = 256
    health_port: Annotated[
        int | None,
        setting(
            "--health-port",
            "Also serve gRPC health checks on this port, without TLS.",
            min=1,
            max=65535,
        ),
    ] = None
    max_connection_age: Annotated[
        float,
        setting(
            "--max-connection-age",
            "Make clients reconnect after this many seconds; 0 for never.",
            min=0,
            max=1e6,
        ),
    ] = 0.0
    drain_seconds: Annotated[
        float,
        setting("--drain-seconds", "Seconds to go on answering after SIGTERM.", min=0, max=3600),
    ] = 0.0

    def safeguards(self, host: str) -> "Safeguards":
        """Build a server's settings, and refuse any that would be unsafe on `host`."""
        from tutelage.rpc.serving.server import Safeguards
        from tutelage.rpc.tls import Tls

        if self.tls_client_ca and not self.tls_cert:
            raise InvalidArgument("--tls-client-ca needs --tls-cert and --tls-key")
        tls = Tls(ca=self.tls_client_ca, cert=self.tls_cert, key=self.tls_key)
        tls.read()
        needed = {"--auth": self.auth, "--tls-cert": self.tls_cert}
        missing = " and ".join(flag for flag, given in needed.items() if not given)
        if missing and not (self.insecure or _is_loopback(host)):
            raise InvalidArgument(
                f"without {missing}, others on the network of {host} could read and change "
                "pupils' data; add what is missing, or pass --insecure if the network is private"
            )
        return Safeguards(
            auth=self.auth,
            allow_anonymous=self.allow_anonymous,
            service_key=self.checked_service_key(),
            tls=tls if self.tls_cert else None,
            rate_limit=self.rate_limit,
            max_waiting=self.max_waiting,
            health_port=self.health_port,
            max_connection_age=self.max_connection_age,
            drain_seconds=self.drain_seconds,
        )

    def onward_tls(self) -> "Tls | None":
        """The TLS settings with which this role connects to the services behind it, if any."""
        from tutelage.rpc.tls import Tls

        if not (self.tls or self.tls_ca or self.tls_server_name):
            return None
        return Tls(
            ca=self.tls_ca, cert=self.tls_cert, key=self.tls_key, server_name=self.tls_server_name
        )

    def warnings(self, role: str, learner_state: str) -> list[str]:
        """Warn of settings that protect a role less than they appear to."""
        onward = role in ("policy", "worker", "gateway")
        remote = not _is_loopback(learner_state.rpartition(":")[0].strip("[]"))
        keyed = self.auth or self.service_key
        found = {
            "keys will reach learner-state unencrypted; add --tls or --tls-ca": (
                onward and remote and keyed and not (self.onward_tls() or self.insecure)
            ),
            "without --auth, callers with no key can share one --rate-limit, or evade it": (
                self.rate_limit and not self.auth
            ),
            "--service-key closes nothing here without --auth": (
                role in ("all", "learner-state") and self.service_key and not self.auth
            ),
            "--tls and --tls-ca secure nothing here; pass --tls-cert": (
                role in ("all", "learner-state") and (self.tls or self.tls_ca) and not self.tls_cert
            ),
        }
        return [warning for warning, holds in found.items() if holds]

    def checked_service_key(self) -> str | None:
        from tutelage.rpc.transports import check_key

        key = self.service_key and check_key(self.service_key)
        if key and len(key) < _SHORTEST_SERVICE_KEY:
            raise InvalidArgument(f"--service-key needs {_SHORTEST_SERVICE_KEY} characters or more")
        return key


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
