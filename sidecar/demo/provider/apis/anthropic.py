"""Anthropic Messages."""

from collections.abc import Iterator
from types import MappingProxyType

from msgspec.structs import replace

from sidecar.core.usage import Usage
from sidecar.demo.provider.answer import Answer, Dialect, Event, Json, Stream, Wording, arguments_text, sse
from sidecar.demo.provider.script import Error, Problem

WORDINGS = {
    Problem.RATE_LIMIT: Wording(429, "rate_limit_error", "This request would exceed your rate limit."),
    Problem.SERVER: Wording(500, "api_error", "Internal server error"),
    Problem.OVERLOADED: Wording(529, "overloaded_error", "Overloaded"),
    Problem.QUOTA: Wording(429, "rate_limit_error", "You have reached your spend limit."),
    Problem.OVERFLOW: Wording(
        400, "invalid_request_error", "prompt is too long: 250000 tokens > 200000 maximum"
    ),
    Problem.BAD_KEY: Wording(401, "authentication_error", "invalid x-api-key"),
    Problem.BAD_REQUEST: Wording(400, "invalid_request_error", "The request is not valid."),
}


class Anthropic(Dialect):
    ping = sse({"type": "ping"}, "ping")
    request_id_header = "request-id"
    wordings = MappingProxyType(WORDINGS)

    def error_body(self, error: Error) -> Json:
        _, kind, message = self.wording(error)
        detail: Json = {"type": kind, "message": message}
        if error.problem is Problem.QUOTA:
            detail["details"] = {"error_code": "enforced_spend_limit_reached"}
        return {"type": "error", "error": detail}

    def error_event(self, error: Error) -> bytes:
        return sse(self.error_body(error), "error")

    def whole(self, answer: Answer) -> Json:
        reply = answer.reply
        content: list[Json] = []
        if reply.thinking:
            content.append({"type": "thinking", "thinking": reply.thinking, "signature": reply.signature})
        if reply.said:
            content.append({"type": "text", "text": reply.said})
        for id, call in answer.calls("toolu_"):
            content.append({"type": "tool_use", "id": id, "name": call.name, "input": call.arguments})
        return {**_message(answer, answer.usage), "content": content, **_stop(answer)}

    def stream(self, answer: Answer) -> Stream:
        usage = answer.usage
        early = replace(usage, output=min(usage.output, 1), reasoning=0)
        late = Usage(output=usage.output - early.output, reasoning=usage.reasoning)
        preamble = [_event("message_start", {"message": _message(answer, early)}, early), Event(self.ping)]
        output: list[Event] = []
        for index, (start, deltas) in enumerate(_blocks(answer)):
            part = output if output or start["type"] == "tool_use" else preamble
            part.append(_event("content_block_start", {"index": index, "content_block": start}))
            output += (_event("content_block_delta", {"index": index, "delta": delta}) for delta in deltas)
            output.append(_event("content_block_stop", {"index": index}))
        stop = _event("message_delta", {"delta": _stop(answer), "usage": _usage(answer, usage)}, late)
        return Stream(preamble, output, [stop, _event("message_stop", {})])


def _event(name: str, fields: Json, reports: Usage | None = None) -> Event:
    return Event(sse({"type": name, **fields}, name), reports)


def _blocks(answer: Answer) -> Iterator[tuple[Json, list[Json]]]:
    """Each block as it starts, with its deltas."""

    def deltas(kind: str, field: str, text: str) -> list[Json]:
        return [{"type": kind, field: piece} for piece in answer.pieces(text)]

    reply = answer.reply
    if reply.thinking:
        signature = {"type": "signature_delta", "signature": reply.signature}
        start: Json = {"type": "thinking", "thinking": "", "signature": ""}
        yield start, [*deltas("thinking_delta", "thinking", reply.thinking), signature]
    if reply.said:
        yield {"type": "text", "text": ""}, deltas("text_delta", "text", reply.said)
    for id, call in answer.calls("toolu_"):
        start = {"type": "tool_use", "id": id, "name": call.name, "input": {}}
        yield start, deltas("input_json_delta", "partial_json", arguments_text(call))


def _message(answer: Answer, usage: Usage) -> Json:
    return {
        "id": answer.id("msg_"),
        "type": "message",
        "role": "assistant",
        "model": answer.request.model,
        "content": [],
        "stop_reason": None,
        "stop_sequence": None,
        "usage": _usage(answer, usage),
    }


def _stop(answer: Answer) -> Json:
    return {"stop_reason": "tool_use" if answer.reply.tool_calls else "end_turn", "stop_sequence": None}


def _usage(answer: Answer, usage: Usage) -> Json:
    return {
        "input_tokens": usage.input,
        "cache_creation_input_tokens": usage.cache_write,
        "cache_read_input_tokens": usage.cache_read,
        "cache_creation": {"ephemeral_5m_input_tokens": usage.cache_write, "ephemeral_1h_input_tokens": 0},
        "output_tokens": usage.output,
        "output_tokens_details": {"thinking_tokens": usage.reasoning},
        "service_tier": "standard",
    }
