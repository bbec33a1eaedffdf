import pytest

from sidecar.wire.state import changes_state, pinned_by
from tests.wire.support import request_to

GEMINI = "/models/m:generateContent"


def message(*blocks):
    return {"messages": [{"content": "Hello"}, {"content": list(blocks)}]}


def file_at(uri):
    return {"contents": [{"parts": [{"fileData": {"fileUri": uri}}]}]}


@pytest.mark.parametrize(
    ("path", "body", "field"),
    [
        ("/responses", {"previous_response_id": "resp_1"}, "previous_response_id"),
        ("/responses", {"conversation": {"id": "c"}}, "conversation"),
        ("/responses", {"input": [{"type": "item_reference", "id": "i"}]}, "input[0].id"),
        ("/responses", {"input": [{"content": [{"file_id": "f"}]}]}, "input[0].content[0].file_id"),
        ("/responses", {"tools": [{"vector_store_ids": ["v"]}]}, "tools[0].vector_store_ids"),
        ("/chat/completions", message({"file": {"file_id": "f"}}), "messages[1].content[0].file.file_id"),
        ("/messages", {"container": "c"}, "container"),
        (
            "/messages",
            message({"type": "tool_result", "content": [{"source": {"file_id": "f"}}]}),
            "messages[1].content[0].content[0].source.file_id",
        ),
        (GEMINI, {"cached_content": "cachedContents/1"}, "cached_content"),
        (GEMINI, file_at("https://host/v1beta/files/f"), "contents[0].parts[0].fileData.fileUri"),
        ("/model/m/converse", {"guardrailConfig": {"guardrailIdentifier": "g"}}, "guardrailConfig"),
        ("/responses", {"previous_response_id": None, "input": 'the "file_id": "f"'}, None),
        ("/responses", {"tools": [{"parameters": {"properties": {"file_id": {"type": "string"}}}}]}, None),
        ("/responses", {"input": [{"content": [{"image_url": "data:", "file_id": None}]}]}, None),
        ("/messages", message({"type": "tool_use", "input": {"file_id": "f"}}), None),
        (GEMINI, file_at("https://www.youtube.com/watch?v=1"), None),
        ("/messages", b"unreadable", None),
    ],
)
def test_only_state_at_the_provider_pins_a_call(path, body, field):
    assert pinned_by(request_to(path, body)) == field


@pytest.mark.parametrize(
    ("call", "body", "changes"),
    [
        ("POST /responses", {"conversation": "c"}, True),
        ("POST /responses", {"background": True}, True),
        ("POST /responses", {"tools": [{"type": "mcp"}]}, True),
        ("POST /responses", {"previous_response_id": "r", "store": True, "background": False}, False),
        ("POST /messages", {"container": "c"}, True),
        ("POST /messages", {"max_tokens": 1}, False),
        ("POST /v1/files", b"", True),
        ("GET /v1/files", b"", False),
    ],
)
def test_calls_that_must_not_be_done_twice(call, body, changes):
    method, path = call.split()
    assert changes_state(request_to(path, body, method=method)) == changes
