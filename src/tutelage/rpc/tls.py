"""TLS from PEM files. They are checked first, because gRPC says little about a bad one."""

import logging
import ssl
from pathlib import Path

import grpc
from msgspec import Struct

from tutelage.core.errors import InvalidArgument

File = str | Path | None

_log = logging.getLogger(__name__)


class Tls(Struct, frozen=True, kw_only=True):
    """One end's settings.

    Attributes:
        ca: Who vouches for the other end. Without it a client trusts the public authorities, and
            a server asks for no certificate.
        server_name: The name that a client expects, if not the host that it dials.
    """

    ca: File = None
    cert: File = None
    key: File = None
    server_name: str | None = None

    def read(self) -> tuple[bytes | None, bytes | None, bytes | None]:
        """The authority, the private key and the certificate."""
        if bool(self.cert) != bool(self.key):
            raise InvalidArgument("a TLS certificate and its key go together; give both")
        contents = _read(self.ca, "CA"), _read(self.key, "key"), _read(self.cert, "certificate")
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        try:
            if self.ca:
                context.load_verify_locations(self.ca)
        except OSError:
            raise InvalidArgument(f"the TLS CA {self.ca} holds no PEM certificate") from None
        try:
            if self.cert:
                context.load_cert_chain(self.cert, self.key, password="")
        except OSError:
            raise InvalidArgument(
                f"{self.cert} and {self.key} are not a PEM certificate and its unencrypted key"
            ) from None
        return contents


def _read(file: File, what: str) -> bytes | None:
    if "-----BEGIN" in str(file):  # or the next message would print a private key
        raise InvalidArgument(f"the TLS {what} is the path of a file, not its contents")
    try:
        return Path(file).read_bytes() if file else None
    except OSError as error:
        raise InvalidArgument(f"cannot read the TLS {what} {file}: {error.strerror}") from None


class _Renewable:
    """The contents of a server's files, as they last were when sound."""

    def __init__(self, tls: Tls) -> None:
        self._tls, self.current = tls, tls.read()

    def renewed(self) -> bool:
        before = self.current
        try:
            self.current = self._tls.read()
        except InvalidArgument as error:
            _log.warning("The earlier certificate stays in use: %s", error)
        return self.current != before


def server_credentials(tls: Tls) -> grpc.ServerCredentials:
    """Credentials that follow their files, so that a renewed certificate needs no restart."""
    files = _Renewable(tls)

    def configuration() -> grpc.ServerCertificateConfiguration:
        ca, key, cert = files.current
        return grpc.ssl_server_certificate_configuration([(key or b"", cert or b"")], ca)

    def renewed() -> grpc.ServerCertificateConfiguration | None:
        return configuration() if files.renewed() else None

    return grpc.dynamic_ssl_server_credentials(configuration(), renewed, bool(tls.ca))  # type: ignore[arg-type]


def server_context(tls: Tls) -> ssl.SSLContext:
    """The same for an HTTP server."""
    files = _Renewable(tls)

    def load() -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(str(tls.cert), tls.key)
        if tls.ca:
            context.verify_mode = ssl.CERT_REQUIRED
            context.load_verify_locations(tls.ca)
        return context

    first = latest = load()

    def on_handshake(connection: ssl.SSLObject | ssl.SSLSocket, *_: object) -> None:
        nonlocal latest
        if files.renewed():
            latest = load()
        connection.context = latest

    first.sni_callback = on_handshake  # it is called even if the client names no server
    return first


def advice(failure: str, tls: Tls | None) -> str:
    """What to try after a connection failed, going by gRPC's words."""
    words = failure.lower()
    hung_up = any(sign in words for sign in ("socket closed", "reset by peer", "end of tcp stream"))
    if tls is None:
        return "if the server uses TLS, pass --tls or --tls-ca" if hung_up else ""
    if "wrong_version_number" in words:
        return "the server does not use TLS"
    if "certificate_verify_failed" in words:
        return "the server's certificate has expired, or is not from the CA in --tls-ca"
    if "hostname" in words or "peer name" in words:
        return "the server's certificate is for another name; pass that as --tls-server-name"
    if hung_up or "alert" in words or "broken pipe" in words or "handshake" in words:
        return "check that the server uses TLS, and whether it wants a --tls-cert from its own CA"
    return ""
