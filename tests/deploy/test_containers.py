"""A lesson and a refit through the chart's containers, each run as a local process."""

import json
import shlex
import signal
from contextlib import closing

import pytest
import requests

from tests.deploy.chart import CHART, REFITS, render
from tests.deploy.kubelet import Kubelet
from tests.support.commands import run, run_json
from tests.support.courses import with_history
from tests.support.processes import wait_until
from tutelage import Client, StopCause, Unauthenticated

ROLES = ("learner-state", "policy", "gateway", "worker", "scheduler")
PLATFORM = {"metadata": {"labels": {}}}


def next_action_over_http(address, key, reach):
    scheme = "https" if "tls_ca" in reach else "http"
    return requests.post(
        f"{scheme}://{address}/tutelage.v1.PolicyService/NextAction",
        json={"courseId": "fractions", "learnerId": "ada"},
        headers={"Authorization": f"Bearer {key}"},
        proxies={"no_proxy": "127.0.0.1"},
        verify=reach.get("tls_ca"),
        cert=(reach["tls_cert"], reach["tls_key"]) if "tls_cert" in reach else None,
        timeout=60,
    )


@pytest.mark.parametrize(
    "tls",
    [
        pytest.param({}, id="default"),
        pytest.param({"mutual": True}, id="mutual", marks=pytest.mark.slow),
        pytest.param({"enabled": False}, id="plaintext", marks=pytest.mark.slow),
    ],
)
def test_the_containers_teach_and_refit(tls, tmp_path):
    values = REFITS | {"tls": tls}
    with closing(Kubelet(render(values), tmp_path)) as kubelet:
        redis = kubelet.start("redis")
        redis.wait_for_probes()
        state, policy, *_ = running = [kubelet.start(role) for role in ROLES]
        for container in running:
            container.wait_for_probes()
        assert "acknowledged events" not in state.log.read_text()  # so Redis is durable

        notes = (CHART / "templates" / "NOTES.txt").read_text()
        first_key = shlex.split(notes.split(" -- tutelage ")[1].splitlines()[0])
        key = run_json(*first_key, **state.environment)["key"]
        reach = {
            "address": kubelet.resolve(PLATFORM, "tutelage-learner-state", 50051),
            "policy_address": kubelet.resolve(PLATFORM, "tutelage-policy", 50052),
            "timeout": 60,
        }
        files = ["ca", "cert", "key"] if tls.get("mutual") else ["ca"] * tls.get("enabled", True)
        reach |= {
            f"tls_{name}": policy.environment[f"TUTELAGE_TLS_{name.upper()}"] for name in files
        }
        with Client(**reach) as stranger, pytest.raises(Unauthenticated):
            stranger.next_action("fractions", "ada")
        with Client(**reach, api_key=key) as client:
            course = with_history(client, id="fractions")
            decision = client.next_action(course, "ada")
            while decision.item:
                decision = client.step(course, "ada", item=decision.item, score=1)
            assert decision.action.cause is StopCause.MASTERED

            gateway = kubelet.resolve(PLATFORM, "tutelage-gateway", 8080)
            assert "STOP_CAUSE_MASTERED" in next_action_over_http(gateway, key, reach).text
            assert next_action_over_http(gateway, "", reach).status_code == 401

            fit_key = run("key", "create", "--scope", "fit", **state.environment).stdout
            kubelet.secrets["refit-key"] = {"api-key": fit_key}
            job = kubelet.start("refit")
            assert job.process.wait(240) == 0, job.log.read_text()
            output = job.log.read_text()
            assert json.loads(output[output.index("{") :])["promoted"]

        redis.process.send_signal(signal.SIGTERM)
        wait_until(lambda: not state.probe("readinessProbe"))
        assert state.probe("livenessProbe")
        logs = "".join(container.log.read_text() for container in running)
        for name, field in (("auth", "service-key"), ("redis", "password")):
            assert kubelet.secrets[f"tutelage-{name}"][field] not in logs
