import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import Raw

from sidecar.core.api import Operation
from sidecar.wire.members import split
from sidecar.wire.parsing import with_fields
from sidecar.wire.values import raw
from tests.wire.support import ANTHROPIC, BEDROCK, CHAT, GEMINI, RESPONSES, request_to

GENERATE, EMBED, COUNT_TOKENS, OTHER = Operation
VERTEX = "/v1/projects/p/locations/l/publishers"


@pytest.mark.parametrize(
    ("path", "api", "operation", "model"),
    [
        ("/v1/chat/completions", CHAT, GENERATE, None),
        ("/chat/completions/", CHAT, GENERATE, None),
        ("/v1beta/openai/chat/completions", CHAT, GENERATE, None),
        ("/openai/deployments/my%20gpt/chat/completions", CHAT, GENERATE, "my gpt"),
        ("/v1/completions", CHAT, GENERATE, None),
        ("/v1/embeddings", CHAT, EMBED, None),
        ("/v1/responses/compact", RESPONSES, GENERATE, None),
        ("/v1/responses/input_tokens", RESPONSES, COUNT_TOKENS, None),
        ("/messages", ANTHROPIC, GENERATE, None),
        ("/v1/messages/count_tokens", ANTHROPIC, COUNT_TOKENS, None),
        (f"{VERTEX}/anthropic/models/claude@1:streamRawPredict", ANTHROPIC, GENERATE, "claude@1"),
        (f"{VERTEX}/anthropic/models/count-tokens:rawPredict", ANTHROPIC, COUNT_TOKENS, None),
        (f"{VERTEX}/google/models/g:generateContent", GEMINI, GENERATE, "g"),
        ("/v1beta/models/ollama/qwen:7b%3AstreamGenerateContent", GEMINI, GENERATE, "ollama/qwen:7b"),
        ("/v1beta/models/g:batchEmbedContents", GEMINI, EMBED, "g"),
        ("/v1beta/models/g:countTokens", GEMINI, COUNT_TOKENS, "g"),
        ("/model/arn%3Aaws%3Aprofile%2Fx/converse-stream", BEDROCK, GENERATE, "arn:aws:profile/x"),
        ("/model/amazon.titan-embed-text-v2:0/invoke", BEDROCK, EMBED, "amazon.titan-embed-text-v2:0"),
    ],
)
def test_a_path_tells_the_api(path, api, operation, model):
    endpoint = request_to(path, api=None).endpoint
    assert (endpoint.api, endpoint.operation, endpoint.model) == (api, operation, model)


@pytest.mark.parametrize(
    "call",
    [
        "GET /v1/chat/completions",
        "DELETE /v1/responses/resp_1",
        "POST /v1/responses/resp_1/cancel",
        "POST /v1/threads/t/messages",
        "POST /v1/messages/batches",
        "POST /v1beta/models/g:batchGenerateContent",
        "POST /v1/autocompletions",
    ],
)
def test_other_calls_are_no_model_calls(call):
    method, path = call.split()
    assert request_to(path, method=method).endpoint.operation is OTHER


@pytest.mark.parametrize(
    ("path", "body"),
    [
        (
            "/chat/completions",
            {"model": "m", "stream": True, "max_completion_tokens": 9, "service_tier": "flex"},
        ),
        ("/responses", {"model": "m", "stream": True, "max_output_tokens": 9, "service_tier": "flex"}),
        ("/messages", {"model": "m", "stream": True, "max_tokens": 9, "service_tier": "flex"}),
        (
            "/models/m:streamGenerateContent",
            {"generationConfig": {"maxOutputTokens": 9}, "serviceTier": "flex"},
        ),
        ("/model/m/converse-stream", {"inferenceConfig": {"maxTokens": 9}, "serviceTier": {"type": "flex"}}),
    ],
)
def test_each_api_states_the_same_things(path, body):
    request = request_to(path, body)
    assert (request.model, request.stream, request.max_output_tokens, request.service_tier) == (
        "m",
        True,
        9,
        "flex",
    )


@pytest.mark.parametrize(
    "body", [b"", b"[]", b"{", b'{"model": "m"', b"\xff", b'{"a":' * 5000, b'{"model": 1, "stream": "yes"}']
)
def test_an_unreadable_body_says_nothing(body):
    request = request_to("/messages", body)
    assert (request.body, request.model, request.stream) == (body, None, False)


@pytest.mark.parametrize(
    "body",
    [
        b'{ "text" : "caf\\u00e9 \\"model\\": 1.0",\n\t"model" :  "old" , "n": 1.50 }\n',
        b'{"tools": [{"model": "x"}], "\\u006dodel": "old"}',
        b'{"text": "half a pair \\ud83d", "model": "old"}',
        b'\xef\xbb\xbf{"model": "old", "t": NaN}',
        b'{"n": 12, "model": "old", "n": 1}',
    ],
)
def test_changing_a_field_keeps_every_other_byte(body):
    request = request_to("/messages", body)
    changed = with_fields(request, {"model": Raw(b'"new"')})
    assert (request.model, changed.model) == ("old", "new")
    assert changed.body == body.replace(b'"old"', b'"new"')


def test_a_repeated_field_cannot_keep_its_old_value():
    request = request_to("/messages", b'{"model": "a", "model": "b"}')
    assert with_fields(request, {"model": Raw(b'"c"')}).body == b'{"model": "c", "model": "c"}'


names = st.text('ab"\\é', max_size=2)
values = st.recursive(
    st.integers() | st.text('a"\\,}', max_size=3), lambda inner: st.dictionaries(names, inner), max_leaves=3
)


@given(
    st.dictionaries(names, values, min_size=1),
    st.dictionaries(names, st.none() | values),
    st.sampled_from([None, 1]),
)
def test_splicing_agrees_with_editing_the_tree(original, changes, indent):
    request = request_to("/messages", json.dumps(original, indent=indent).encode())
    changed = with_fields(
        request, {name: None if value is None else raw(value) for name, value in changes.items()}
    )
    expected = {name: value for name, value in (original | changes).items() if value is not None}
    assert list(json.loads(changed.body).items()) == list(expected.items())
    assert {name: json.loads(bytes(value)) for name, value in changed.fields.items()} == expected


@given(st.text('{}[]":,\\ a1', max_size=20))
def test_only_json_objects_have_fields(text):
    fields = request_to("/messages", text.encode()).fields
    assert not fields or fields.keys() == json.loads(text).keys()


def test_a_body_of_millions_of_tiny_values_is_left_unread():
    assert split(b'{"messages":[' + b"{}," * 2_000_000 + b"{}]}") == {}
    assert "messages" in split(
        b'{"messages":["' + b"some prose, and then some more of it. " * 1_100_000 + b'"]}'
    )
