"""The OpenAPI schema of the whole API."""

import json
from collections import defaultdict

from ninja.openapi.schema import OpenAPISchema

from tracer.web.api import api


def test_no_two_shapes_share_a_name(monkeypatch):
    """django-ninja would silently describe both by the one that it met last."""
    shapes = defaultdict(set)

    def note(self, definitions):
        for name, shape in definitions.items():
            shapes[name].add(frozenset(shape.get("properties", shape.get("enum", ()))))

    monkeypatch.setattr(OpenAPISchema, "add_schema_definitions", note)
    api.get_openapi_schema(path_prefix="/")

    assert "Thread" in shapes
    assert [name for name, forms in shapes.items() if len(forms) > 1] == []


def test_schemathesis_finds_no_fault_in_any_operation(start_server, tmp_path):
    server = start_server("--no-reload")
    thread = server.run("support", "I am ana@corp.example. Please refund order A-1002")
    server.api.post("stacks", json={"name": "known", "agent": "support", "middleware": ["trim"]})
    server.api.post("sets", json={"name": "known", "agent": "support"})
    # With ids that exist, generated requests get past the look-up and into each operation.
    known = {"path.thread_id": thread["id"], "path.run_id": thread["runs"][0]["id"]}
    known |= {"path.name": "known", "query.a": thread["id"], "query.b": thread["id"]}
    lines = [f'"{name}" = {json.dumps(value)}' for name, value in known.items()]
    (tmp_path / "schemathesis.toml").write_text("\n".join(["[parameters]", *lines]))
    token = server.token_for("admin")

    # Deleting comes last, since it takes away what the other operations work on.
    for selection in ("--exclude-method", "--include-method"):
        server.execute(
            server.bin / "schemathesis",
            *("run", f"{server.url}/api/v1/openapi.json", selection, "DELETE"),
            *("--header", f"Authorization: Bearer {token}"),
            # No schema can say which names and ids exist, so a well-formed request may be refused.
            *("--exclude-checks", "positive_data_acceptance"),
            *("--phases", "fuzzing", "--max-examples", 10, "--generation-deterministic"),
            cwd=tmp_path,
            timeout=900,
        )
