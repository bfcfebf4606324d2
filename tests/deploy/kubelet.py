"""Starts rendered containers as local processes. Only mounts, hosts and ports are changed."""

import os
import re
import signal
import subprocess
from base64 import b64decode
from collections import defaultdict
from contextlib import suppress
from http.client import HTTPConnection

import grpc
from cryptography import x509
from grpc_health.v1 import health_pb2, health_pb2_grpc

from tests.deploy.chart import selects
from tests.support.processes import TUTELAGE, clean_environment, free_port, wait_until
from tests.support.tools import need_tool


class Kubelet:
    def __init__(self, manifests, folder):
        self.manifests, self.folder = manifests, folder
        self.ports = defaultdict(self._unused_port)  # by component and container port
        self.secrets = {
            name: {key: b64decode(value).decode() for key, value in secret["data"].items()}
            for name, secret in manifests.named("Secret").items()
        }
        self._started = []

    def start(self, component):
        container = Container(self, component)
        self._started.append(container)
        return container

    def close(self):
        for container in self._started:
            if container.process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(container.process.pid, signal.SIGKILL)
            container.process.wait()

    def _unused_port(self):
        """One that is free now may have been promised to a process that is still starting."""
        return next(port for port in iter(free_port, None) if port not in self.ports.values())

    def resolve(self, caller, host, port):
        """The local address of a Service, which the caller must be able to reach and trust."""
        service = self.manifests.named("Service")[host]["spec"]
        assert port in [each["port"] for each in service["ports"]]
        pods = self.manifests.pods
        (component,) = (name for name, pod in pods.items() if selects(service["selector"], pod))
        assert self.manifests.admits(caller, pods[component], port)
        if tls := self.secrets.get("tutelage-tls"):
            extensions = x509.load_pem_x509_certificate(tls["tls.crt"].encode()).extensions
            names = extensions.get_extension_for_class(x509.SubjectAlternativeName).value
            assert x509.DNSName(host) in names
        return f"127.0.0.1:{self.ports[component, port]}"


class Container:
    def __init__(self, kubelet, component):
        self._kubelet, self._component = kubelet, component
        self._pod = kubelet.manifests.pods[component]
        (self._spec,) = self._pod["spec"]["containers"]
        self._ports = {each["name"]: each["containerPort"] for each in self._spec.get("ports", ())}
        self._root = kubelet.folder / component
        self._mount()
        self._variables = {}
        for variable in self._spec["env"]:
            if source := variable.get("valueFrom", {}).get("secretKeyRef"):
                value = kubelet.secrets[source["name"]][source["key"]]
            else:
                value = self._expand(variable["value"])
            self._variables[variable["name"]] = value
        self.environment = {name: self._local(value) for name, value in self._variables.items()}
        self.log = kubelet.folder / f"{component}.log"
        with self.log.open("w") as output:
            self.process = subprocess.Popen(
                self._command(self._spec["command"] + self._spec.get("args", [])),
                env=clean_environment(**self.environment),
                cwd=self._root,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    def wait_for_probes(self):
        def passing():
            assert self.process.poll() is None, self.log.read_text()
            return all(self.probe(name) for name in self._spec if name.endswith("Probe"))

        wait_until(passing)

    def probe(self, name):
        with suppress(OSError, grpc.RpcError):
            match self._spec[name]:
                case {"exec": {"command": command}}:
                    run = {"env": clean_environment(**self.environment), "capture_output": True}
                    return subprocess.run(self._command(command), **run).returncode == 0
                case {"httpGet": {"path": path, "port": port}}:
                    connection = HTTPConnection("127.0.0.1", self._port(self._ports[port]))
                    try:
                        connection.request("GET", path)
                        return connection.getresponse().status == 200
                    finally:
                        connection.close()
                case {"grpc": target}:
                    request = health_pb2.HealthCheckRequest(service=target.get("service"))
                    with grpc.insecure_channel(
                        f"127.0.0.1:{self._port(target['port'])}"
                    ) as channel:
                        reply = health_pb2_grpc.HealthStub(channel).Check(request, timeout=10)
                    return reply.status == reply.SERVING
        return False

    def _mount(self):
        volumes = {volume["name"]: volume for volume in self._pod["spec"]["volumes"]}
        for mount in self._spec["volumeMounts"]:
            folder = self._root / mount["mountPath"].lstrip("/")
            folder.mkdir(parents=True, exist_ok=True)
            if secret := volumes.get(mount["name"], {}).get("secret"):
                for key, text in self._kubelet.secrets[secret["secretName"]].items():
                    (folder / key).write_text(text)

    def _command(self, words):
        program = TUTELAGE if words[0] == "tutelage" else [need_tool(words[0])]
        return [*program, *(self._local(self._expand(word)) for word in words[1:])]

    def _expand(self, text):
        """$(NAME) is an earlier variable, and $$ is $."""
        return re.sub(r"\$\$|\$\((\w+)\)", lambda m: self._variables[m[1]] if m[1] else "$", text)

    def _port(self, number):
        return self._kubelet.ports[self._component, number]

    def _local(self, text):
        if text == "0.0.0.0":
            return "127.0.0.1"
        if text in map(str, self._ports.values()):
            return str(self._port(int(text)))
        mounts = "|".join(mount["mountPath"] for mount in self._spec["volumeMounts"])
        text = re.sub(rf"(^|(?<==))(?={mounts})", str(self._root), text)
        return re.sub(
            r"([\w-]+):(\d+)\b(?=/|$)",
            lambda found: self._kubelet.resolve(self._pod, found[1], int(found[2])),
            text,
        )
