"""What the chart renders, and the values that it refuses."""

import tomllib

import pytest
import yaml

from tests.deploy.chart import CHART, EXTERNAL, REFITS, helm, render
from tests.support.tools import ROOT

OWN_CERTIFICATE = {"tls": {"existingSecret": "own-tls"}}  # generating one takes half a second
STRANGER = {"metadata": {"labels": {"app": "platform"}}}


def settings(pod):
    return {each["name"]: each.get("value") for each in pod["spec"]["containers"][0]["env"]}


def secrets_used(pod):
    spec = pod["spec"]
    read = [each["valueFrom"] for each in spec["containers"][0]["env"] if "valueFrom" in each]
    mounted = {each["secret"]["secretName"] for each in spec["volumes"] if "secret" in each}
    return mounted | {each["secretKeyRef"]["name"] for each in read}


def test_it_lints_and_has_the_packages_version():
    helm("lint", "--strict", CHART)
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == version


def test_the_defaults_are_secure():
    manifests = render()
    pods = manifests.pods
    assert pods.keys() == {"learner-state", "policy", "gateway", "worker", "scheduler", "redis"}
    for pod in pods.values():
        assert pod["spec"]["enableServiceLinks"] is False
        assert pod["spec"]["containers"][0]["securityContext"]["readOnlyRootFilesystem"]
        assert "tutelage-ca" not in secrets_used(pod)
    assert secrets_used(pods["policy"]) == secrets_used(pods["gateway"]) == {"tutelage-tls"}
    for role, port in (("learner-state", 50051), ("policy", 50052), ("gateway", 8080)):
        found = settings(pods[role])
        assert (found["TUTELAGE_AUTH"], found["TUTELAGE_INSECURE"]) == ("true", "false")
        service = manifests.named("Service")[f"tutelage-{role}"]["spec"]
        assert service.get("clusterIP") == (None if role == "gateway" else "None")
        assert manifests.admits(STRANGER, pods[role], port)
    assert not manifests.admits(STRANGER, pods["redis"], 6379)
    assert not manifests.admits(pods["policy"], pods["redis"], 6379)
    assert not manifests.admits(pods["gateway"], pods["redis"], 6379)
    assert not manifests.admits(pods["worker"], STRANGER, 443)


def test_with_secrets_of_your_own_it_makes_none_and_renders_alike_each_time():
    manifests = render(EXTERNAL)
    assert manifests.objects == render(EXTERNAL).objects
    assert not manifests.named("Secret", "StatefulSet")
    state = manifests.pods["learner-state"]
    assert secrets_used(state) == {"own-urls", "own-redis-ca", "own-auth", "own-tls"}
    assert manifests.admits(state, STRANGER, 6379)


def test_an_empty_list_of_clients_admits_no_one():
    manifests = render(OWN_CERTIFICATE | {"networkPolicy": {"clients": [], "monitors": []}})
    pods = manifests.pods
    assert not any(manifests.admits(STRANGER, pods["policy"], port) for port in (50052, 9090))
    assert not manifests.admits(STRANGER, pods["gateway"], 8080)
    assert manifests.admits(pods["policy"], pods["learner-state"], 50051)
    assert manifests.admits(pods["gateway"], pods["learner-state"], 50051)
    assert not manifests.admits(pods["gateway"], pods["policy"], 50052)


@pytest.mark.parametrize("gateway", [{"enabled": False}, None])
def test_the_gateway_can_be_left_out(gateway):
    assert "gateway" not in str(render(OWN_CERTIFICATE | {"gateway": gateway}).objects)


def test_a_gateway_that_needs_no_keys_answers_to_its_names():
    values = {
        "auth": {"enabled": False},
        "tls": {"enabled": False, "extraNames": ["tutor.example"]},
    }
    names = settings(render(values).pods["gateway"])["TUTELAGE_ALLOW_HOST"].split()
    assert {"tutelage-gateway", "tutelage-gateway.school.svc", "tutor.example"} <= set(names)


def test_a_roles_own_settings_win_and_its_autoscaler_owns_its_replicas():
    own = {"TUTELAGE_RATE_LIMIT": 2_000_000, "TUTELAGE_DRAIN_SECONDS": 0, "TUTELAGE_AUTH": False}
    manifests = render(OWN_CERTIFICATE | {"policy": {"env": own, "autoscaling": {"enabled": True}}})
    assert [settings(manifests.pods["policy"])[name] for name in own] == ["2000000", "0", "false"]
    assert "replicas" not in manifests.named("Deployment")["tutelage-policy"]["spec"]
    assert manifests.named("HorizontalPodAutoscaler")["tutelage-policy"]["spec"]["minReplicas"] == 2


def test_the_longest_release_names_fit_and_stay_apart():
    first, second = (render(OWN_CERTIFICATE | REFITS, "a" * 52 + last) for last in "bc")
    assert max(map(len, first.named("CronJob", "StatefulSet"))) <= 52
    assert max(map(len, first.named("Service"))) <= 63
    assert first.named("Service").keys().isdisjoint(second.named("Service"))


@pytest.mark.parametrize(
    ("values", "culprit"),
    [
        ({"polcy": {"replicas": 3}}, "polcy"),
        ({"policy": {"replica": 3}}, "replica"),
        ({"policy": {"replicas": "many"}}, "replicas"),
        ({"policy": {"replicas": 20, "autoscaling": {"enabled": True}}}, "maxReplicas"),
        ({"gateway": {"enable": False}}, "enable"),
        ({"scheduler": {"replicas": 2}}, "replicas"),
        ({"redis": {"enabled": False}}, "existingSecret"),
        ({"externalRedis": {"existingSecret": "unused"}}, "externalRedis"),
        ({"redis": {"maxMemory": "1Gi"}}, "maxMemory"),
        ({"tls": {"enabled": False, "mutual": True}}, "mutual"),
        ({"refitJob": {"enabled": True, "apiKeySecret": "key"}}, "courses"),
        ({"refitJob": {"enabled": True, "courses": ["maths"]}}, "apiKeySecret"),
        ({"podSecurityContext": {"runAsUser": 0}}, "runAsUser"),
    ],
)
def test_bad_values_are_refused_by_name(values, culprit):
    assert culprit in helm("template", CHART, values=OWN_CERTIFICATE | values, status=1).stderr
