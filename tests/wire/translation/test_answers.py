"""Answers that the tidy streams of the large providers never show."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidecar.core.failure import FailureKind
from sidecar.core.refusal import Reason, Refusal
from sidecar.wire.translation.calls import translate, translate_error
from sidecar.wire.translation.finishes import StopFinder
from tests.wire.support import (
    ANTHROPIC,
    BEDROCK,
    CHAT,
    GEMINI,
    RESPONSES,
    bytewise,
    data,
    encode,
    frame,
    named,
    read,
    request_to,
)
from tests.wire.translation.support import CLIENTS, PAIRS, conversation, events_of, hello, outbound, target


def chunk(finish=None, **delta):
    return data(
        {"id": "c1", "model": "m", "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}
    )


def call(arguments, index=0, call_id=None, name=None):
    return chunk(
        tool_calls=[{"index": index, "id": call_id, "function": {"name": name, "arguments": arguments}}]
    )


def reader_of(client, body=None, api=CHAT, *, stream=True):
    return outbound(client, body or hello(client), api, stream=stream).reader("text/event-stream")


def whole(client, *chunks, body=None, api=CHAT):
    return json.loads(read(reader_of(client, body, api, stream=False), *chunks))


@pytest.mark.parametrize(
    "chunks",
    [
        [call('{"a"', 0, "x", "f"), call('{"b"', 1, "y", "g"), call(":1}", 0), call(":2}", 1)],
        [call('{"a":1}', 0, "x", "f"), call('{"b":2}', 0, "y", "g")],
        [call('{"a"', None, "x", "f"), call(":1}", None, "x", "f"), call({"b": 2}, None, "y", "g")],
        [call('{"a":1}', None, "", "f"), call('{"b":2}', None, "", "g")],
    ],
    ids=["interleaved", "one index", "no index", "no id"],
)
def test_parallel_calls_come_out_one_after_the_other(chunks):
    events = events_of(read(reader_of(ANTHROPIC), *chunks, chunk("stop")))
    blocks = [event for event in events if "index" in event]
    assert [event["index"] for event in blocks] == sorted(event["index"] for event in blocks)
    written = [
        "".join(e["delta"]["partial_json"] for e in blocks if e["index"] == n and "delta" in e)
        for n in (0, 1)
    ]
    assert written == ['{"a":1}', '{"b":2}']
    assert events[-2]["delta"]["stop_reason"] == "tool_use"


def test_an_id_that_is_unfit_or_already_used_is_replaced_and_no_arguments_are_an_empty_object():
    body = conversation(RESPONSES, [("user", "hi"), ("call", "old", "f", {}), ("result", "old", "f", "r")])
    chunks = [
        call("", index, call_id, "f") for index, call_id in enumerate(["old", "functions.f:1", "", "fine"])
    ]
    calls = whole(RESPONSES, *chunks, chunk("tool_calls"), body=body)["output"]
    assert [item["call_id"][:5] for item in calls] == ["call_", "call_", "call_", "fine"]
    assert {item["arguments"] for item in calls} == {"{}"}


def test_codexs_kinds_of_tool_go_out_as_functions_and_come_back_as_they_were():
    patch = {"type": "custom", "name": "patch", "format": {"type": "grammar", "definition": "start: hunk+"}}
    tools = [
        {"type": "namespace", "name": "files.v1", "tools": [{"type": "function", "name": "read"}]},
        patch,
    ]
    body = hello(
        RESPONSES,
        tools=[
            {"type": "function", "name": "sh"},
            {"type": "tool_search", "execution": "client"},
            {"type": "web_search", "external_web_access": False},
        ],
    )
    body["input"].insert(0, {"type": "additional_tools", "role": "developer", "tools": tools})
    sent = outbound(RESPONSES, body, CHAT)
    offered = [tool["function"] for tool in json.loads(sent.body)["tools"]]
    assert sent.dropped == ("tools.web_search",)
    assert "start: hunk+" in offered[3]["description"]
    chunks = [call('{"input":"a\\nb"}', n, f"c{n}", tool["name"]) for n, tool in enumerate(offered)]
    _, search, namespaced, freeform = items = whole(RESPONSES, *chunks, chunk("tool_calls"), body=body)[
        "output"
    ]
    assert (search["type"], search["arguments"]) == ("tool_search_call", {"input": "a\nb"})
    assert (namespaced["namespace"], namespaced["name"]) == ("files.v1", "read")
    assert (freeform["type"], freeform["input"]) == ("custom_tool_call", "a\nb")
    body["input"] += items
    replayed = json.loads(outbound(RESPONSES, body, CHAT).body)["messages"][1]["tool_calls"]
    assert [(c["function"]["name"], c["function"]["arguments"]) for c in replayed] == [
        (tool["name"], '{"input":"a\\nb"}') for tool in offered
    ]


def test_chats_old_functions_get_an_old_function_call():
    gemini = {
        "candidates": [{"content": {"parts": [{"functionCall": {"name": "f"}}]}, "finishReason": "STOP"}]
    }
    (choice,) = whole(CHAT, data(gemini), body=hello(CHAT, functions=[{"name": "f"}]), api=GEMINI)["choices"]
    assert (choice["finish_reason"], choice["message"]["function_call"]) == (
        "function_call",
        {"name": "f", "arguments": "{}"},
    )


@pytest.mark.parametrize(
    ("reason", "anthropic", "gemini", "responses"),
    [
        ("length", "max_tokens", "MAX_TOKENS", "max_output_tokens"),
        ("content_filter", "refusal", "SAFETY", "content_filter"),
    ],
)
def test_a_finish_reason_is_told_in_the_clients_words(reason, anthropic, gemini, responses):
    stream = chunk(reason, content="a")
    assert whole(ANTHROPIC, stream)["stop_reason"] == anthropic
    assert whole(GEMINI, stream)["candidates"][0]["finishReason"] == gemini
    assert whole(RESPONSES, stream)["incomplete_details"] == {"reason": responses}


def test_stop_sequences_work_at_a_target_that_has_none():
    chunks = [named("response.output_text.delta", delta=piece) for piece in ("one E", "ND two")]
    body = hello(ANTHROPIC, stop_sequences=["END"])
    message = whole(ANTHROPIC, *chunks, named("response.completed", response={}), body=body, api=RESPONSES)
    assert message["content"] == [{"type": "text", "text": "one "}]
    assert (message["stop_reason"], message["stop_sequence"]) == ("stop_sequence", "END")


@given(st.lists(st.text("ab")), st.text("ab", min_size=1, max_size=4))
def test_a_stop_sequence_is_found_wherever_the_text_is_cut(pieces, stop):
    finder = StopFinder((stop,))
    assert "".join(map(finder.feed, pieces)) + finder.flush() == "".join(pieces).partition(stop)[0]


def test_the_stream_is_the_same_however_it_is_cut():
    stream = chunk(reasoning_content="hm") + chunk(content="é🙂") + call("{}", 0, "x", "f") + chunk("stop")
    assert read(reader_of(ANTHROPIC), *bytewise(stream)) == read(reader_of(ANTHROPIC), stream)


def test_half_of_an_emoji_passes():
    halves = [
        b'data: {"choices":[{"delta":{"content":"%b"}}]}\n\n' % half for half in (rb"\ud83d", rb"\ude42")
    ]
    assert whole(ANTHROPIC, *halves, chunk("stop"))["content"][0]["text"] == "🙂"


def test_a_ping_keeps_the_client_waiting_and_is_no_progress():
    reader = reader_of(ANTHROPIC)
    reader.feed(chunk(content="a"))
    assert (reader.feed(b": keep-alive\n\n"), reader.progress) == (
        b'event: ping\ndata: {"type":"ping"}\n\n',
        1,
    )


@pytest.mark.parametrize("client", [RESPONSES, ANTHROPIC, GEMINI])
@pytest.mark.parametrize(
    "ending", [b"", b'data: {"choices": [}\n\n' + chunk("stop"), data({"error": {"message": "No GPUs."}})]
)
def test_a_broken_stream_never_gets_a_normal_finish(client, ending):
    reader = reader_of(client)
    stream = read(reader, chunk(content="a"), ending)
    assert (bool(reader.failure), reader.complete, reader.output_began) == (True, False, True)
    assert not any(end in stream for end in (b"message_stop", b"response.completed", b"finishReason"))
    (event,) = events_of(reader.error_event(Refusal(Reason.UPSTREAM_BROKEN, "Broken.")))
    assert ("No GPUs." in event["error"]["message"]) == (b"GPUs" in ending)


@pytest.mark.parametrize(
    "body",
    [
        b"<html>Sign in</html>",
        b'{"ok": true}',
        encode({"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]}),
    ],
)
def test_a_200_without_an_answer_is_a_failure(body):
    reader = outbound(CHAT, hello(CHAT), GEMINI).reader("application/json")
    assert "error" in json.loads(read(reader, body))
    assert (reader.failure.kind, reader.output_began) == (FailureKind.BROKEN, False)


_KEYS = (
    "type index delta choices content text tool_calls function name "
    "candidates parts functionCall item output_index start toolUse content_block reasoning_details"
)
_WORDS = (
    "content_block_start content_block_delta tool_use "
    "thinking response.output_item.done function_call reasoning"
)
_objects = st.recursive(
    st.sampled_from([None, 0, -1, 2.5, *_WORDS.split()]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(_KEYS.split()), inner, max_size=4)
    ),
    max_leaves=8,
)


@given(st.sampled_from(PAIRS), st.lists(_objects, max_size=3), st.booleans())
def test_no_event_raises_out_of_the_reader(pair, events, stream):
    client, api = pair
    chunks = [frame("contentBlockDelta", delta=event) if api is BEDROCK else data(event) for event in events]
    reader = reader_of(client, api=api, stream=stream)
    read(reader, *chunks)
    assert reader.complete != bool(reader.failure)


def test_a_gemini_stream_without_sse_is_a_json_array():
    request = request_to("/v1beta/models/m:streamGenerateContent", hello(GEMINI))
    reader = translate(request, target(CHAT)).reader("text/event-stream")
    chunks = json.loads(read(reader, chunk(content="a"), chunk("stop")))
    assert [piece["candidates"][0].get("finishReason") for piece in chunks] == [None, "STOP"]


def test_a_backend_that_streams_a_json_array_is_read():
    pieces = [
        {"candidates": [{"content": {"parts": [{"text": "a"}]}, "finishReason": end}]}
        for end in (None, "STOP")
    ]
    assert whole(CHAT, *bytewise(encode(pieces)), api=GEMINI)["choices"][0]["message"]["content"] == "aa"


def test_an_overflow_is_told_in_the_words_that_make_an_agent_compact():
    openai = encode({"error": {"message": "Too many.", "code": "context_length_exceeded"}})
    assert (
        json.loads(translate_error(ANTHROPIC, CHAT, 400, openai))["error"]["message"]
        == "prompt is too long: Too many."
    )
    anthropic = encode(
        {"type": "error", "error": {"type": "invalid_request_error", "message": "prompt is too long: 9 > 8"}}
    )
    assert (
        json.loads(translate_error(RESPONSES, ANTHROPIC, 400, anthropic))["error"]["code"]
        == "context_length_exceeded"
    )


@pytest.mark.parametrize("client", CLIENTS)
def test_an_error_that_is_no_json_takes_the_clients_shape(client):
    assert (
        json.loads(translate_error(client, BEDROCK, 502, b"Bad Gateway"))["error"]["message"] == "Bad Gateway"
    )


REFUSAL = {"type": "message", "content": [{"type": "refusal", "refusal": "No."}]}


@pytest.mark.parametrize(
    ("api", "chunks"),
    [
        (CHAT, [chunk(refusal="No."), chunk("stop")]),
        (
            RESPONSES,
            [
                named("response.refusal.delta", delta="No."),
                named("response.output_item.done", item=REFUSAL),
                named("response.completed", response={}),
            ],
        ),
        (RESPONSES, [encode({"status": "completed", "output": [REFUSAL]})]),
        (
            GEMINI,
            [data({"candidates": [{"content": {"parts": [{"text": "No."}]}, "finishReason": "LANGUAGE"}]})],
        ),
    ],
)
def test_a_refusal_does_not_pass_for_an_answer(api, chunks):
    answer = whole(ANTHROPIC, *chunks, api=api)
    assert (answer["content"][0]["text"], answer["stop_reason"]) == ("No.", "refusal")


def test_output_that_claude_says_to_discard_is_a_failure():
    reader = reader_of(CHAT, api=ANTHROPIC, stream=False)
    read(
        reader,
        encode({"content": [{"type": "text", "text": "{"}], "stop_reason": "schema_enforcement_failed"}),
    )
    assert reader.failure.kind is FailureKind.BROKEN


def test_an_answer_cut_short_says_so_even_without_usage():
    cut = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}, "output": []}
    assert whole(ANTHROPIC, encode(cut), api=RESPONSES)["stop_reason"] == "max_tokens"


def test_an_overflow_inside_a_stream_is_told_in_the_clients_own_words():
    reader = reader_of(ANTHROPIC, api=RESPONSES)
    read(reader, named("response.failed", response={"error": {"code": "context_length_exceeded"}}))
    [event] = events_of(reader.error_event(Refusal(Reason.UPSTREAM_BROKEN, "It failed.")))
    assert (event["error"]["type"], event["error"]["message"]) == (
        "invalid_request_error",
        "prompt is too long: It failed.",
    )


def test_geminis_signature_goes_back_to_its_chat_endpoint():
    signed = {"google": {"thought_signature": "c2ln"}}
    made = {"id": "x", "function": {"name": "f", "arguments": "{}"}, "extra_content": signed}
    body = hello(ANTHROPIC)
    answer = whole(ANTHROPIC, chunk("stop", tool_calls=[made]))
    body["messages"].append({"role": "assistant", "content": answer["content"]})
    sent = json.loads(outbound(ANTHROPIC, body, CHAT).body)
    assert sent["messages"][1]["tool_calls"] == [made | {"type": "function"}]
