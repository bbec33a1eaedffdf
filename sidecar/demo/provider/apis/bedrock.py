"""Bedrock's Converse, streamed in AWS event-stream frames."""

import struct
import zlib
from collections.abc import Iterator
from types import MappingProxyType

import msgspec
from msgspec.structs import replace

from sidecar.core.usage import Usage
from sidecar.demo.provider.answer import Answer, Dialect, Event, Json, Stream, Wording, arguments_text
from sidecar.demo.provider.script import Error, Problem

STRING_HEADER = 7
WORDINGS = {
    Problem.RATE_LIMIT: Wording(429, "ThrottlingException", "Too many requests."),
    Problem.SERVER: Wording(500, "InternalServerException", "The server had an error."),
    Problem.OVERLOADED: Wording(503, "ServiceUnavailableException", "The service is unavailable."),
    Problem.QUOTA: Wording(400, "ServiceQuotaExceededException", "The request exceeds the service quota."),
    Problem.OVERFLOW: Wording(400, "ValidationException", "Input is too long for requested model."),
    Problem.BAD_KEY: Wording(403, "UnrecognizedClientException", "The security token is invalid."),
    Problem.BAD_REQUEST: Wording(400, "ValidationException", "The request is not valid."),
}


class Bedrock(Dialect):
    stream_type = "application/vnd.amazon.eventstream"
    request_id_header = "x-amzn-requestid"
    wordings = MappingProxyType(WORDINGS)

    def reportable(self, usage: Usage) -> Usage:
        return replace(usage, reasoning=0)

    def error_headers(self, error: Error) -> dict[str, str]:
        name = f"{self.wording(error).code}:http://internal.amazon.com/coral/com.amazon.bedrock/"
        return {"x-amzn-errortype": name, **super().error_headers(error)}

    def error_body(self, error: Error) -> Json:
        return {"message": self.wording(error).message}

    def error_event(self, error: Error) -> bytes:
        name = self.wording(error).code
        return _frame("exception", name[0].lower() + name[1:], self.error_body(error))

    def whole(self, answer: Answer) -> Json:
        reply = answer.reply
        content: list[Json] = []
        if reply.thinking:
            reasoning = {"text": reply.thinking, "signature": reply.signature}
            content.append({"reasoningContent": {"reasoningText": reasoning}})
        if reply.said:
            content.append({"text": reply.said})
        for id, call in answer.calls("tooluse_"):
            content.append({"toolUse": {"toolUseId": id, "name": call.name, "input": call.arguments}})
        message = {"role": "assistant", "content": content}
        return {"output": {"message": message}, **_stop(answer), **_metadata(answer)}

    def stream(self, answer: Answer) -> Stream:
        output = []
        for index, (start, deltas) in enumerate(_blocks(answer)):
            place = {"contentBlockIndex": index}
            if start:
                output.append(_event("contentBlockStart", {**place, "start": start}))
            output += [_event("contentBlockDelta", {**place, "delta": delta}) for delta in deltas]
            output.append(_event("contentBlockStop", place))
        closing = [_event("messageStop", _stop(answer)), _event("metadata", _metadata(answer), answer.usage)]
        return Stream([_event("messageStart", {"role": "assistant"})], output, closing)


def _blocks(answer: Answer) -> Iterator[tuple[Json | None, list[Json]]]:
    """Each block's start, which only a tool call has, and its deltas."""
    reply = answer.reply
    if reply.thinking:
        thoughts = [
            *({"text": piece} for piece in answer.pieces(reply.thinking)),
            {"signature": reply.signature},
        ]
        yield None, [{"reasoningContent": thought} for thought in thoughts]
    if reply.said:
        yield None, [{"text": piece} for piece in answer.pieces(reply.said)]
    for id, call in answer.calls("tooluse_"):
        deltas = [{"toolUse": {"input": piece}} for piece in answer.pieces(arguments_text(call))]
        yield {"toolUse": {"toolUseId": id, "name": call.name}}, deltas


def _stop(answer: Answer) -> Json:
    return {"stopReason": "tool_use" if answer.reply.tool_calls else "end_turn"}


def _metadata(answer: Answer) -> Json:
    usage = answer.usage
    counts = {
        "inputTokens": usage.input,
        "cacheReadInputTokens": usage.cache_read,
        "cacheWriteInputTokens": usage.cache_write,
        "outputTokens": usage.output,
        "totalTokens": usage.prompt + usage.output,
    }
    return {"usage": counts, "metrics": {"latencyMs": 1}}


def _event(name: str, payload: Json, reports: Usage | None = None) -> Event:
    return Event(_frame("event", name, payload), reports)


def _frame(kind: str, name: str, payload: Json) -> bytes:
    fields = {f":{kind}-type": name, ":content-type": "application/json", ":message-type": kind}
    headers = b"".join(
        struct.pack(
            f">B{len(key)}sBH{len(value)}s", len(key), key.encode(), STRING_HEADER, len(value), value.encode()
        )
        for key, value in fields.items()
    )
    rest = headers + msgspec.json.encode(payload)
    prelude = struct.pack(">II", len(rest) + 16, len(headers))
    return _with_checksum(_with_checksum(prelude) + rest)


def _with_checksum(data: bytes) -> bytes:
    return data + struct.pack(">I", zlib.crc32(data))
