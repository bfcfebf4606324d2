"""An open server beside a browser, which sends it whatever another site's page asks."""

import json

import pytest

from tests.gateway.sites import failure, step
from tests.support.courses import applied, course

FORM_TYPES = ["application/x-www-form-urlencoded", "multipart/form-data", "text/plain", None]


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "other.example", "Origin": "http://other.example"},
        {"Host": "localhost.other.example"},
        {"Host": "other.example@localhost"},
        {"Host": "192.0.2.1"},
        {"Host": "[::1"},
    ],
)
def test_another_site_can_neither_write_nor_read(site, client, headers):
    name = applied(client)
    for response in (
        site.post("Step", step(name), headers=headers),
        site.send("PUT", "ApplyCourse", headers=headers, data=json.dumps(course())),
        site.send("GET", "/export/events", headers=headers, params={"course_id": name}),
        site.send("OPTIONS", "Step", headers=headers),
    ):
        assert failure(response)[:2] == (403, "permission_denied")
        assert not any(header.startswith("Access-Control") for header in response.headers)
    assert not list(client.list_events(name))


@pytest.mark.parametrize("media_type", FORM_TYPES)
def test_what_a_form_can_send_is_refused_even_with_no_origin(site, client, media_type):
    name, values, headers = applied(client), course(), {"Content-Type": media_type}
    for rpc, body in (("Step", step(name)), ("ApplyCourse", values)):
        assert failure(site.send("POST", rpc, headers=headers, data=json.dumps(body)))[0] == 415
    assert site.get("ApplyCourse", document=json.dumps(values)).status_code == 405
    assert not list(client.list_events(name))
    assert values["id"] not in [each.id for each in client.list_courses()]


@pytest.mark.parametrize("host", ["localhost:8080", "LOCALHOST", "127.0.0.1:9", "[::1]:8080"])
def test_its_own_page_may_call_it_and_any_site_may_link_to_that(site, host):
    own = {"Host": host, "Origin": f"http://{host.lower()}", "Sec-Fetch-Site": "same-origin"}
    assert site.post("ListCourses", headers=own).ok
    assert site.send("GET", "/", headers={"Sec-Fetch-Site": "cross-site"}).ok


def test_another_name_needs_listing_or_keys(start, new_key):
    proxied = {"Host": "tutor.example:443"}
    assert "--allow-host" in start().post("ListCourses", headers=proxied).text
    assert start(names=["Tutor.example"]).post("ListCourses", headers=proxied).ok
    site, key = start(auth=True), new_key("oak")
    assert site.post("ListCourses", key=key, headers=proxied).ok
    assert not site.post("ListCourses", key=key, headers={"Origin": "https://other.example"}).ok
