"""The Compose file, as Compose itself reads it. That needs no engine."""

import json
import os
import re
import subprocess

import pytest
from typer.main import get_command

from tests.support.tools import ROOT, need_tool
from tutelage.cli import app


@pytest.mark.parametrize("service_key", ["", "a secret of enough length"])
def test_each_role_gets_settings_that_it_takes_and_can_reach(service_key, monkeypatch):
    command = [need_tool("docker-compose"), "-f", ROOT / "deploy" / "compose.yaml", "config"]
    environment = {"PATH": os.defpath, "TUTELAGE_SERVICE_KEY": service_key}
    printed = subprocess.check_output([*command, "--format", "json"], env=environment)
    services = json.loads(printed)["services"]
    assert services.keys() == {"learner-state", "policy", "gateway", "worker", "scheduler", "redis"}
    serve = get_command(app).commands["serve"]
    for role in services.keys() - {"redis"}:
        service = services[role]
        assert service["environment"].keys() <= {option.envvar for option in serve.params}
        with monkeypatch.context() as patch:
            for name, value in service["environment"].items():
                patch.setenv(name, value)
            settings = serve.make_context("serve", service["command"][1:]).params
        assert settings["role"] == role
        for host in re.findall(r"([a-z-]+):\d+", " ".join(service["environment"].values())):
            assert services[host]["networks"].keys() & service["networks"].keys()
        for port in service.get("ports", ()):
            assert (port["host_ip"], settings["auth"]) == ("127.0.0.1", bool(service_key))
    assert services["gateway"]["ports"][0]["target"] == 8080
    assert "ports" not in services["redis"]
