"""A real kube-apiserver over etcd, on loopback. It has no nodes, so no pod runs."""

import json
import secrets
import ssl
from contextlib import ExitStack, contextmanager, suppress
from http.client import HTTPSConnection

import trustme

from tests.support.processes import Process, free_port
from tests.support.tools import need_tool


@contextmanager
def api_server(folder):
    need_tool("kube-apiserver")
    with ExitStack() as running:
        etcd = _Etcd(folder)
        running.callback(etcd.kill)
        server = _ApiServer(folder, etcd.url)
        running.callback(server.kill)
        yield server


class _Etcd(Process):
    def __init__(self, folder):
        self.url, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        flags = {
            "data-dir": folder / "etcd",
            "listen-client-urls": self.url,
            "advertise-client-urls": self.url,
            "listen-peer-urls": peer,
            "initial-advertise-peer-urls": peer,
            "initial-cluster": f"default={peer}",
        }
        super().__init__(_command("etcd", flags), folder / "etcd.log")

    def ready(self):
        return "ready to serve client requests" in self.log.read_text()


class _ApiServer(Process):
    def __init__(self, folder, etcd):
        self._port, self._token = free_port(), secrets.token_hex()
        authority = trustme.CA()
        issued = authority.issue_cert("127.0.0.1")
        ca, cert, key, tokens = (folder / name for name in ("ca", "cert", "key", "tokens"))
        authority.cert_pem.write_to_path(ca)
        issued.cert_chain_pems[0].write_to_path(cert)
        issued.private_key_pem.write_to_path(key)
        tokens.write_text(f"{self._token},admin,admin,system:masters\n")
        self._tls = ssl.create_default_context(cafile=ca)

        cluster = {"server": f"https://127.0.0.1:{self._port}", "certificate-authority": str(ca)}
        config = {
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": self._token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        self.kubeconfig = folder / "kubeconfig"
        self.kubeconfig.touch(0o600)
        self.kubeconfig.write_text(json.dumps(config))

        flags = {
            "etcd-servers": etcd,
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "secure-port": self._port,
            "endpoint-reconciler-type": "none",
            "service-cluster-ip-range": "10.0.0.0/24",
            "tls-cert-file": cert,
            "tls-private-key-file": key,
            "token-auth-file": tokens,
            "service-account-issuer": "test",
            "service-account-key-file": key,
            "service-account-signing-key-file": key,
        }
        super().__init__(_command("kube-apiserver", flags), folder / "apiserver.log")

    def ready(self):
        with suppress(OSError):
            return self.call("GET", "/readyz")[0] == 200
        return False

    def call(self, method, path, body=None):
        """The status and the text of the reply."""
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        connection = HTTPSConnection("127.0.0.1", self._port, context=self._tls, timeout=60)
        try:
            connection.request(method, path, body and json.dumps(body), headers)
            reply = connection.getresponse()
            return reply.status, reply.read().decode()
        finally:
            connection.close()

    def items(self, path):
        """A collection's objects, by name."""
        listed = json.loads(self.call("GET", path)[1])["items"]
        return {item["metadata"]["name"]: item for item in listed}


def _command(program, flags):
    return [need_tool(program), *(f"--{name}={value}" for name, value in flags.items())]
