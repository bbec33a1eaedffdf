"""A short stream in each API, in parts."""

from dataclasses import dataclass

from sidecar.core.failure import FailureKind
from sidecar.core.usage import Usage
from sidecar.wire.framing import eventstream, sse
from sidecar.wire.prepare import prepare
from tests.wire.support import (
    data,
    frame,
    invoke_chunk,
    named,
    request_to,
    target_at,
)

TEXT = 'é😀 "error": {"usage": {"finish_reason": "stop"}} [DONE] message_stop response.completed" error:'
USAGE = Usage(input=7, output=3)
DONE = b"data: [DONE]\n\n"
THROTTLED = eventstream.format_exception(b'{"message": "Slow down"}', "throttlingException")


@dataclass
class Stream:
    path: str
    preamble: bytes
    output: bytes
    end: bytes
    error: bytes
    kind: FailureKind
    content_type: str = sse.CONTENT_TYPE

    def reader(self, content_type=None, **fields):
        request = request_to(self.path, {"stream": True, "stream_options": {"include_usage": True}, **fields})
        outbound = prepare(request, target_at(request.endpoint.api, direct=True))
        return outbound.reader(self.content_type if content_type is None else content_type)

    @property
    def whole(self):
        return self.preamble + self.output * 2 + self.end


def chunk(finish_reason=None, index=0, **delta):
    return data(
        {"choices": [{"index": index, "delta": delta, "finish_reason": finish_reason}], "usage": None}
    )


def candidate(text, output, **fields):
    usage = {"promptTokenCount": 7, "candidatesTokenCount": output}
    return {"candidates": [{"content": {"parts": [{"text": text}]}, **fields}], "usageMetadata": usage}


USAGE_CHUNK = data({"choices": [], "usage": {"prompt_tokens": 7, "completion_tokens": 3}})
MESSAGE = {"content": [], "usage": {"input_tokens": 7, "output_tokens": 1}}
STREAMS = {
    "chat": Stream(
        "/v1/chat/completions",
        data({"choices": []}) + chunk(role="assistant", content=""),
        chunk(content=TEXT),
        chunk("stop") + USAGE_CHUNK + DONE,
        data({"error": {"type": "server_error", "code": "server_is_overloaded"}}),
        FailureKind.OVERLOADED,
    ),
    "responses": Stream(
        "/v1/responses",
        named("response.created", response={"error": None}) + named("response.output_item.added", item={}),
        named("response.output_text.delta", delta=TEXT),
        named("response.completed", response={"usage": {"input_tokens": 7, "output_tokens": 3}}),
        named("error", error={"code": "insufficient_quota"}),
        FailureKind.QUOTA,
    ),
    "anthropic": Stream(
        "/v1/messages",
        named("message_start", message=MESSAGE)
        + named("ping")
        + named("content_block_start", content_block={"type": "text", "text": ""}),
        named("content_block_delta", delta={"text": TEXT}),
        named("message_delta", usage={"output_tokens": 3}) + named("message_stop"),
        named("error", error={"type": "overloaded_error"}),
        FailureKind.OVERLOADED,
    ),
    "gemini": Stream(
        "/v1beta/models/m:streamGenerateContent?alt=sse",
        data(candidate("", 0)),
        data(candidate(TEXT, 2)).replace(b"\n", b"\r\n"),
        data(candidate("", 3, finishReason="STOP")),
        data({"error": {"code": 503, "status": "UNAVAILABLE"}}),
        FailureKind.OVERLOADED,
    ),
    "converse": Stream(
        "/model/m/converse-stream",
        frame("messageStart", role="assistant"),
        frame("contentBlockDelta", delta={"text": TEXT}),
        frame("messageStop", stopReason="end_turn")
        + frame("metadata", usage={"inputTokens": 7, "outputTokens": 3}),
        THROTTLED,
        FailureKind.RATE_LIMITED,
        eventstream.CONTENT_TYPE,
    ),
    "invoke": Stream(
        "/model/m/invoke-with-response-stream",
        invoke_chunk(type="message_start", message=MESSAGE),
        invoke_chunk(type="content_block_delta", delta={"text": TEXT}),
        invoke_chunk(type="message_delta", usage={"output_tokens": 3}) + invoke_chunk(type="message_stop"),
        THROTTLED,
        FailureKind.RATE_LIMITED,
        eventstream.CONTENT_TYPE,
    ),
}
