"""Runs helm on the chart, cut off from any cluster but the one that a test names."""

import json
import os
import subprocess

import yaml

from tests.support.tools import ROOT, need_tool

CHART = ROOT / "deploy" / "helm" / "tutelage"
NAMESPACE = "school"

REFITS = {"refitJob": {"enabled": True, "courses": ["fractions"], "apiKeySecret": "refit-key"}}
EXTERNAL = {
    "redis": {"enabled": False},
    "externalRedis": {"existingSecret": "own-urls", "tlsSecret": "own-redis-ca"},
    "auth": {"existingSecret": "own-auth"},
    "tls": {"existingSecret": "own-tls"},
}


def helm(*arguments, values=None, kubeconfig=os.devnull, status=0):
    result = subprocess.run(
        [need_tool("helm"), *arguments, *(["--values", "-"] if values else [])],
        input=json.dumps(values),
        capture_output=True,
        text=True,
        env={"KUBECONFIG": str(kubeconfig), "HELM_NAMESPACE": NAMESPACE, "HOME": "/nonexistent"},
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result


def render(values=None, release="tutelage"):
    return Manifests(helm("template", release, CHART, values=values).stdout)


class Manifests:
    def __init__(self, text):
        self.objects = [found for found in yaml.safe_load_all(text) if found]

    def named(self, *kinds):
        return {each["metadata"]["name"]: each for each in self.objects if each["kind"] in kinds}

    @property
    def pods(self):
        """The pod templates, by component."""
        owners = self.named("Deployment", "StatefulSet", "CronJob").values()
        pods = (each["spec"].get("jobTemplate", each)["spec"]["template"] for each in owners)
        return {pod["metadata"]["labels"]["app.kubernetes.io/component"]: pod for pod in pods}

    def admits(self, caller, pod, port):
        """Whether the network policies let one pod of this namespace call another."""
        return self._allows(caller, "Egress", pod, port) and self._allows(
            pod, "Ingress", caller, port
        )

    def _allows(self, pod, direction, other, port):
        specs = [policy["spec"] for policy in self.named("NetworkPolicy").values()]
        binding = [spec for spec in specs if direction in spec["policyTypes"] and _picks(spec, pod)]
        side = "from" if direction == "Ingress" else "to"
        return not binding or any(
            (not rule.get("ports") or port in [each["port"] for each in rule["ports"]])
            and (not rule.get(side) or any(_picks(peer, other) for peer in rule[side]))
            for spec in binding
            for rule in spec.get(direction.lower(), ())
        )


def selects(labels, pod):
    return labels.items() <= pod["metadata"]["labels"].items()


def _picks(holder, pod):
    return "podSelector" in holder and selects(holder["podSelector"].get("matchLabels", {}), pod)
