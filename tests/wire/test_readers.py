"""The life of an answer in each API: its preamble, its output, its end, and the ways in which it breaks."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidecar.core.failure import FailureKind
from sidecar.core.refusal import Reason, Refusal
from sidecar.core.usage import Usage
from sidecar.wire import passthrough
from sidecar.wire.framing import sse
from sidecar.wire.readers import reader_for
from sidecar.wire.values import decode
from tests.wire.streams import STREAMS, TEXT, THROTTLED, USAGE, USAGE_CHUNK, candidate, chunk
from tests.wire.support import (
    ANTHROPIC,
    CHAT,
    GEMINI,
    RESPONSES,
    bytewise,
    data,
    encode,
    frame,
    named,
    read,
)

BROKEN = Refusal(Reason.UPSTREAM_BROKEN, "it broke")
SSE_STREAMS = [name for name, stream in STREAMS.items() if stream.content_type == sse.CONTENT_TYPE]


@pytest.fixture(params=STREAMS)
def stream(request):
    return STREAMS[request.param]


def test_the_same_bytes_and_usage_come_out_at_every_split(stream):
    body = stream.whole
    for pieces in (bytewise(body), *((body[:at], body[at:]) for at in range(len(body)))):
        reader = stream.reader()
        assert read(reader, *pieces) == body
        assert (reader.complete, reader.failure, reader.metering().usage) == (True, None, USAGE)


def test_output_begins_after_the_preamble_and_text_cannot_end_it(stream):
    reader = stream.reader()
    assert reader.feed(stream.preamble) == stream.preamble
    assert not reader.output_began
    for _ in range(2):
        assert reader.feed(stream.output) is stream.output
        assert (reader.output_began, reader.complete, reader.failure) == (True, False, None)


def test_an_empty_answer_is_complete(stream):
    reader = stream.reader()
    read(reader, stream.preamble + stream.end)
    assert (reader.output_began, reader.complete, reader.failure) == (False, True, None)


@pytest.mark.parametrize("outputs", [0, 2])
@pytest.mark.parametrize("cut", [bytewise, lambda body: [body]])
def test_the_providers_error_passes_and_no_finish_follows_it(stream, outputs, cut):
    until_error = stream.preamble + stream.output * outputs + stream.error
    reader = stream.reader()
    passed = read(reader, *cut(until_error + stream.output + stream.end))
    assert passed.removesuffix(b"data: [DONE]\n\n") == until_error  # the SDK has raised before it
    assert (reader.failure.kind, reader.complete, reader.output_began) == (stream.kind, False, outputs > 0)
    assert reader.error_event(BROKEN) == b""


def test_a_torn_event_is_dropped_and_our_error_is_one_that_the_api_knows(stream):
    reader = stream.reader()
    sent = read(reader, stream.preamble, stream.output, stream.output[:-20])
    assert sent == stream.preamble + stream.output
    assert (reader.failure.kind, reader.failure.lost) == (FailureKind.BROKEN, True)
    next_proxy = stream.reader()
    next_proxy.feed(sent + reader.error_event(BROKEN))
    assert next_proxy.failure
    assert next_proxy.error_event(BROKEN) == reader.error_event(BROKEN) == b""


@pytest.mark.parametrize(
    "content_type", ["", "application/json", "text/plain", "Text/Event-Stream; charset=utf-8"]
)
def test_a_stream_is_read_whatever_its_label(stream, content_type):
    reader = stream.reader(content_type)
    assert reader.feed(stream.whole) == stream.whole
    assert (reader.streamed, reader.metering().usage) == (True, USAGE)


@pytest.mark.parametrize("name", SSE_STREAMS)
@pytest.mark.parametrize(
    "ping", [b": keep-alive\r\n\r\n", named("ping"), data({"type": "keepalive"}), b"\n\n"]
)
def test_pings_pass_but_are_no_progress(name, ping):
    stream = STREAMS[name]
    reader = stream.reader()
    reader.feed(stream.preamble + stream.output)
    before = reader.progress
    assert reader.feed(ping) == ping
    assert reader.progress == before
    reader.feed(ping + stream.output)
    assert reader.progress > before


@pytest.mark.parametrize("name", SSE_STREAMS)
def test_a_whole_last_event_needs_no_blank_line(name):
    stream = STREAMS[name]
    reader = stream.reader()
    assert read(reader, stream.whole.rstrip()) == stream.whole.rstrip()
    assert (reader.complete, reader.metering().usage) == (True, USAGE)


def test_our_error_never_joins_an_unterminated_event():
    reader = STREAMS["chat"].reader()
    sent = read(reader, chunk(content="a").rstrip()) + reader.error_event(BROKEN)
    assert [list(decode(event.data)) for event in sse.parse_events(sent)] == [["choices", "usage"], ["error"]]


@pytest.mark.parametrize(
    ("api", "event"),
    [
        (CHAT, b'error: {"message": "out of memory"}\n\n'),
        (CHAT, chunk("error")),
        (CHAT, b"event: error\ndata: oops\n\n"),
        (RESPONSES, named("error", code="server_error", message="flat")),
        (RESPONSES, named("response.failed", response={"error": {"code": "server_error"}})),
        (ANTHROPIC, data({"type": "error", "error": {"type": "api_error"}})),
    ],
)
def test_an_error_that_the_sdk_would_miss_is_followed_by_ours(api, event):
    reader = reader_for(api, sse.CONTENT_TYPE)
    assert read(reader, event) == event
    assert reader.failure.kind is FailureKind.SERVER_ERROR
    assert b"it broke" in reader.error_event(BROKEN)


@pytest.mark.parametrize(
    ("name", "usage"), [("anthropic", Usage(7, output=1)), ("gemini", Usage(7, output=2))]
)
def test_usage_reported_before_a_break_is_kept(name, usage):
    stream = STREAMS[name]
    reader = stream.reader()
    read(reader, stream.preamble, stream.output.replace(b": 2", b": 1"), stream.output, stream.error)
    assert reader.metering().usage == usage


@pytest.mark.parametrize("ending", [b"\n\n", b""])
def test_usage_that_follows_the_finish_is_kept(ending):
    stream = STREAMS["gemini"]
    reader = stream.reader()
    read(reader, stream.whole, b"data: " + encode(candidate("", 9)) + ending)
    assert reader.metering().usage == Usage(7, output=9)


def test_usage_that_follows_an_error_is_kept():
    failed = named("response.failed", response={"usage": {"input_tokens": 7, "output_tokens": 3}})
    body = STREAMS["responses"].error + failed
    reader = reader_for(RESPONSES, sse.CONTENT_TYPE)
    assert read(reader, body) == body
    assert reader.metering().usage == USAGE


def test_one_finished_choice_of_two_is_not_a_whole_answer():
    reader = STREAMS["chat"].reader(n=2)
    reader.feed(chunk(content="a") + chunk("stop"))
    assert not reader.complete
    reader.feed(chunk("stop", index=1))
    assert reader.complete


def test_only_the_usage_chunk_that_we_asked_for_is_hidden():
    stream = STREAMS["chat"]
    for pieces in (bytewise(stream.whole), [stream.whole]):
        reader = stream.reader(stream_options=None)
        assert read(reader, *pieces) == stream.whole.replace(USAGE_CHUNK, b"")
        assert reader.metering().usage == USAGE


def test_a_large_event_passes_in_small_pieces(stream):
    huge = TEXT * 20_000
    event = frame("x", text=huge) if stream.error is THROTTLED else data({"text": huge})
    body = stream.preamble + stream.output + event + stream.end
    reader = stream.reader()
    assert read(reader, *(body[at : at + 100] for at in range(0, len(body), 100))) == body
    assert reader.metering().usage == USAGE


class TestJsonArray:
    first, last = encode(candidate(TEXT, 1)), encode(candidate("", 3, finishReason="STOP"))

    def test_streams_object_by_object(self):
        reader = reader_for(GEMINI, "application/json")
        assert reader.feed(b"[%b\n,\r\n%b" % (self.first, self.last[:9])) == b"[" + self.first
        assert reader.output_began
        assert read(reader, self.last[9:] + b"\n]") == b"\n,\r\n%b\n]" % self.last
        assert (reader.complete, reader.metering().usage) == (True, USAGE)

    @pytest.mark.parametrize("sent", [b"", b"[", b"[%b" % first, b"[%b]" % first, b'[%b,{"a' % first])
    def test_ends_with_an_error_object_if_it_never_finished(self, sent):
        reader = reader_for(GEMINI, "application/json")
        assert decode(read(reader, sent) + reader.error_event(BROKEN))[-1]["error"]["message"] == "it broke"


class TestAnswerInOnePiece:
    def read(self, body, api=CHAT, content_type="application/json"):
        self.reader = reader_for(api, content_type, stream=False)
        return read(self.reader, *bytewise(body))

    @pytest.mark.parametrize("api", [CHAT, RESPONSES, ANTHROPIC, GEMINI])
    @pytest.mark.parametrize("content_type", ["application/json", sse.CONTENT_TYPE])
    def test_an_error_inside_a_200_is_a_failure(self, api, content_type):
        body = encode({"error": {"code": 429, "message": "slow down"}})
        assert self.read(body, api, content_type) == body
        assert (self.reader.failure.kind, self.reader.streamed) == (FailureKind.RATE_LIMITED, False)

    def test_every_truncation_is_a_failure(self):
        body = b'\n {"a": {"b": [-1.5e3, true, null, "\\u00e9}\xc3\xa9"]}, "c": {}}'
        for at in range(len(body)):
            assert self.read(body[:at]) == b""
            assert (self.reader.failure.kind, self.reader.failure.lost) == (FailureKind.BROKEN, True)

    @pytest.mark.parametrize(
        "body", [b"OK", b"<html>", b"[1]", b"{}", b'{"a": 01}', b"[" * 2000 + b"]" * 2000]
    )
    def test_a_body_that_we_cannot_understand_passes(self, body):
        assert self.read(body) == body
        assert (self.reader.complete, self.reader.failure, self.reader.metering().usage) == (True, None, None)

    @pytest.mark.parametrize("odd", [b'"\\ud83d"', b"-Infinity", b'"\xff"', b"1e999"])
    def test_json_that_only_some_parsers_take_is_metered(self, odd):
        self.read(b'{"x": %b, "usage": {"prompt_tokens": 7, "completion_tokens": 3}}' % odd)
        assert self.reader.metering().usage == USAGE

    def test_blank_padding_is_no_progress(self):
        reader = reader_for(CHAT, "application/json", stream=False)
        reader.feed(b"\n \n")
        assert reader.progress == 0

    def test_an_endless_answer_fails(self, monkeypatch):
        monkeypatch.setattr(passthrough, "MAX_ANSWER_BYTES", 10)
        assert self.read(b'{"text": "more than ten bytes"}') == b""
        assert "over" in self.reader.failure.message


@given(
    st.sampled_from(list(STREAMS)),
    st.lists(st.tuples(st.integers(0, 1500), st.binary(max_size=4)), max_size=4),
)
def test_a_damaged_stream_ends_complete_or_failed_and_never_raises(name, damage):
    body = STREAMS[name].whole
    for at, noise in damage:
        body = body[:at] + noise + body[at + 2 :]
    reader = STREAMS[name].reader()
    read(reader, body[:300], body[300:])
    reader.metering()
    assert reader.complete != bool(reader.failure)
