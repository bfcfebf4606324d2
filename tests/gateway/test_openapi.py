"""/openapi.json, and the gateway against it."""

from contextlib import closing

import pytest
import schemathesis
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode, checks

from tests.gateway.sites import PATHS, site_on
from tests.support.courses import applied
from tutelage_learner_state.admin.keys import Keys
from tutelage_learner_state.store import open_store

checks.load_all_checks()
CONFORMS = checks.CHECKS.get_by_names(
    [
        "not_a_server_error",
        "status_code_conformance",
        "content_type_conformance",
        "response_schema_conformance",
    ]
)


@pytest.fixture(scope="module")
def school(tmp_path_factory):
    with closing(open_store(None, tmp_path_factory.mktemp("fuzz"), timeout=30)) as store:
        key = Keys(store, "oak").create_key(["admin"])[0]
        with site_on(store, auth=True) as site, site.grpc(api_key=key) as client:
            yield site, client, key


def test_it_is_valid_and_has_every_rpc_with_its_comments(school):
    document = school[0].get("/openapi.json").json()
    schemathesis.openapi.from_dict(document).validate()
    assert set(PATHS.values()) <= document["paths"].keys()
    operations = [each for path in document["paths"].values() for each in path.values()]
    assert len({each["operationId"] for each in operations}) == len(operations)
    assert "returns the next action" in document["paths"][PATHS["Step"]]["post"]["description"]
    schemas = document["components"]["schemas"]
    assert schemas["StepRequest"]["required"] == ["courseId", "learnerId", "event"]
    assert "`STOP_CAUSE_STUCK`: Practice is not helping" in schemas["StopCause"]["description"]
    for name, schema in schemas.items():
        assert all(
            each["description"] for each in (schema, *schema.get("properties", {}).values())
        ), name


@pytest.mark.parametrize("examples", [2, pytest.param(25, marks=pytest.mark.slow)])
def test_generated_requests_get_the_responses_that_it_describes(school, examples):
    site, client, key = school
    document, succeeded = site.get("/openapi.json").json(), set()
    for schema in document["components"]["schemas"].values():
        schema["additionalProperties"] = False  # so responses have no field that is not described

    def fuzz(operation, name):
        pupil = f"ada of {name}"  # since a request may erase her from every course

        @settings(max_examples=examples, phases=[Phase.generate])
        @given(st.tuples(*(operation.as_strategy(mode) for mode in GenerationMode)))
        def send(cases):
            for case in cases:
                for values in (case.body, case.query):
                    aim(values, courseId=name, course_id=name, learnerId=pupil, learner_id=pupil)
                response = case.call(site.url, site.session, {"Authorization": f"Bearer {key}"})
                case.validate_response(response, CONFORMS)
                if response.status_code == 200:
                    succeeded.add(operation.label)

        client.step(name, pupil, item="q1", score=1)
        send()

    for found in schemathesis.openapi.from_dict(document).get_all_operations():
        fuzz(found.ok(), applied(client))
    assert len(succeeded) >= 20


def aim(values, **ids):
    """Random ids would all be NOT_FOUND."""
    if isinstance(values, dict):
        values.update({name: id for name, id in ids.items() if isinstance(values.get(name), str)})
