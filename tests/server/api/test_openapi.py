"""The API's description, and requests that are made from it."""

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance

import worktray
from tests.server.scene import Scene
from tests.support.server import serve
from worktray.protocol.http_format import path_fields
from worktray.protocol.operations import all_operations

EXAMPLES = 3
CHECKS = [not_a_server_error, content_type_conformance, response_schema_conformance]


def test_the_description_is_valid_and_has_every_operation(served):
    schema = schemathesis.openapi.from_url(f"{served.url}/openapi.json")
    schema.validate()
    described = {entry["operationId"] for entries in schema.raw_schema["paths"].values() for entry in entries.values()}
    assert described >= {operation.__name__ for operation in all_operations()}


@pytest.mark.on("sqlite", "postgres")
def test_no_generated_request_gets_a_server_error(database_url):
    with worktray.connect(database_url) as tray:
        scene = Scene(tray)
    with serve(database_url, timeout=2) as served:
        schema = schemathesis.openapi.from_url(f"{served.url}/openapi.json")
        for operation in sorted(all_operations(), key=lambda operation: "Delete" in operation.__name__):
            fuzz(schema[operation.path][operation.method], scene.call_of(operation), served.token)


def fuzz(described, good_call, token):
    fixed = {"path_parameters": {name: getattr(good_call, name) for name in path_fields(good_call.path)}}

    @settings(max_examples=EXAMPLES, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
    @given(described.as_strategy(**fixed))
    def send(case):
        for arguments in (case.body, case.query):
            if isinstance(arguments, dict):
                arguments.pop("wait", None)
        case.call_and_validate(headers={"Authorization": f"Bearer {token}"}, checks=CHECKS)

    send()
