import re
import subprocess

import pytest
import yaml

from tests.support.monitoring import FOLDER, ROOT, dashboard_queries, rules
from tests.support.tools import need_tool


@pytest.fixture
def promtool():
    path = need_tool("promtool")

    def run(*arguments):
        result = subprocess.run([path, *arguments], capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr

    return run


def test_the_alerts_pass_their_own_tests(promtool):
    promtool("test", "rules", FOLDER / "alerts_test.yaml")


def test_the_dashboards_queries_parse(promtool, tmp_path):
    queries = [query.replace("$__rate_interval", "5m") for query in dashboard_queries()]
    listed = [{"record": f"query{number}", "expr": query} for number, query in enumerate(queries)]
    (tmp_path / "rules.yaml").write_text(yaml.dump({"groups": [{"name": "all", "rules": listed}]}))
    promtool("check", "rules", tmp_path / "rules.yaml")


def test_each_alert_is_seen_to_fire_and_has_an_entry_in_the_runbook():
    alerts = [rule["alert"] for rule in rules() if "alert" in rule]
    tests = yaml.safe_load((FOLDER / "alerts_test.yaml").read_text())["tests"]
    checks = (check for test in tests for check in test["alert_rule_test"])
    assert {check["alertname"] for check in checks if "exp_alerts" in check} == set(alerts)
    runbook = (ROOT / "docs/operating/runbook.md").read_text(encoding="utf-8")
    assert re.findall(r"^### (Tutelage\w+)", runbook, re.MULTILINE) == alerts
