"""Starting, TLS, stopping, and what is counted and logged."""

import json
import signal
from contextlib import closing
from types import SimpleNamespace

import pytest
import requests
import trustme

from tests.gateway.sites import HOST, Site, failure, site_on, status_of, step
from tests.support.certificates import issue
from tests.support.commands import run
from tests.support.courses import course
from tests.support.processes import free_port, wait_until
from tutelage.rpc.serving import server
from tutelage.rpc.tls import Tls


@pytest.mark.parametrize("role", ["all", "gateway"])
def test_off_loopback_it_needs_keys_and_tls(role):
    refusal = run("serve", role, "--host", "0.0.0.0", "--http-port", 0, status=1).stderr
    assert "without --auth and --tls-cert" in refusal


def test_a_port_in_use_is_named(site):
    refusal = run("serve", "gateway", "--http-port", site.port, status=1).stderr
    assert "choose another with --http-port" in refusal


def test_tls_asks_for_a_certificate_and_follows_its_files(start, tmp_path):
    authority = trustme.CA()
    own, caller = (issue(tmp_path / name, authority=authority) for name in ("server", "caller"))
    site = start(tls=Tls(ca=caller["tls_ca"], cert=own["tls_cert"], key=own["tls_key"]))
    certificate = (caller["tls_cert"], caller["tls_key"])

    def call(**settings):
        headers = {"Connection": "close"}
        return site.send("POST", "ListCourses", None, headers, json={}, **settings)

    assert call(verify=str(own["tls_ca"]), cert=certificate).ok
    with pytest.raises(requests.ConnectionError):
        call(verify=str(own["tls_ca"]))
    issue(tmp_path / "server")
    assert call(verify=str(own["tls_ca"]), cert=certificate).ok
    with pytest.raises(requests.exceptions.SSLError):
        call(verify=str(caller["tls_ca"]), cert=certificate)


def test_while_draining_it_answers_but_is_not_ready_and_keeps_no_connection(store, monkeypatch):
    seen = []

    def drain(_):
        with closing(Site(site.url, None)) as late:
            seen.extend([late.get("/healthz"), late.post("ListCourses")])

    monkeypatch.setattr(server, "time", SimpleNamespace(sleep=drain))
    with site_on(store) as site:
        assert "Connection" not in site.get("/healthz").headers
    assert [response.status_code for response in seen] == [503, 200]
    assert seen[1].headers["Connection"] == "close"


def test_an_old_connection_is_closed(start):
    site = start(max_connection_age=0.2)
    wait_until(lambda: site.post("ListCourses").headers.get("Connection") == "close")


def test_the_role_reports_like_the_others_and_finishes_an_upload_when_stopped(serve):
    whole, metrics = serve("--port", 0, "--log-format=json", "--log-level=debug"), free_port()
    behind = ("--address", whole.address)
    gateway = serve("gateway", "--port", 0, *behind, "--metrics-port", metrics, "--log-format=json")
    with closing(Site(gateway.address, None)) as site:
        assert failure(site.post("Step", step("x"), headers={"X-Request-Id": "r-7"}))[0] == 404
        status_of(site.begin("POST", "Step", "Bad Header"))
        counted = site.session.get(f"http://{HOST}:{metrics}/metrics").text
        assert 'tutelage_calls_total{code="NOT_FOUND",method="Step"} 1.0' in counted

        file = json.dumps(course()).encode()
        length = f"Content-Length: {len(file)}"
        upload = site.begin("PUT", "ApplyCourse", length, "Expect: 100-continue")
        assert b"100 Continue" in upload.recv(100)
        gateway.send(signal.SIGTERM)
        wait_until(lambda: not is_listening(site))
        upload.sendall(file)
        assert status_of(upload) == 200
    assert gateway.process.wait(60) == 0
    for service in (gateway, whole):
        lines = [
            json.loads(line) for line in service.log.read_text().splitlines() if line[0] == "{"
        ]
        assert "r-7" in [line.get("request_id") for line in lines]
        assert not [line for line in lines if line["level"] in ("warning", "error", "critical")]


def is_listening(site):
    try:
        site.begin("GET", "/healthz").close()
    except ConnectionError:
        return False
    return True


def test_it_says_which_service_is_down(serve):
    nowhere = f"{HOST}:{free_port()}"
    gateway = serve("gateway", "--port", 0, "--address", nowhere)
    with closing(Site(gateway.address, None)) as site:
        for response in (site.post("Step"), site.get("GetCourse"), site.put("ApplyCourse", b"x")):
            assert failure(response)[:2] == (503, "unavailable")
            assert nowhere in response.text
