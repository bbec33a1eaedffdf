"""OpenAI Chat Completions."""

from collections.abc import Iterator

from sidecar.demo.provider.answer import Answer, Event, Json, Stream, arguments_text, sse
from sidecar.demo.provider.apis.openai import CREATED, OpenAI


class Chat(OpenAI):
    def whole(self, answer: Answer) -> Json:
        reply = answer.reply
        message: Json = {"role": "assistant", "content": reply.said or None, "refusal": None}
        if reply.thinking:
            message["reasoning_content"] = reply.thinking
        if reply.tool_calls:
            message["tool_calls"] = [
                _tool_call(id, call.name, arguments_text(call)) for id, call in answer.calls("call_")
            ]
        choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": _finish_reason(answer)}
        return {**_envelope(answer, "chat.completion"), "choices": [choice], "usage": _usage(answer)}

    def stream(self, answer: Answer) -> Stream:
        envelope = _envelope(answer, "chat.completion.chunk")
        if answer.request.include_usage:
            envelope["usage"] = None

        def chunk(delta: Json, finish_reason: str | None = None) -> Event:
            choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish_reason}
            return Event(sse({**envelope, "choices": [choice]}))

        closing = [chunk({}, _finish_reason(answer))]
        if answer.request.include_usage:
            closing.append(Event(sse({**envelope, "choices": [], "usage": _usage(answer)}), answer.usage))
        return Stream(
            [chunk({"role": "assistant", "content": "", "refusal": None})],
            [chunk(delta) for delta in _deltas(answer)],
            [*closing, Event(b"data: [DONE]\n\n")],
        )


def _envelope(answer: Answer, kind: str) -> Json:
    return {
        "id": answer.id("chatcmpl-"),
        "object": kind,
        "created": CREATED,
        "model": answer.request.model,
        "service_tier": "default",
    }


def _deltas(answer: Answer) -> Iterator[Json]:
    for piece in answer.pieces(answer.reply.thinking):
        yield {"reasoning_content": piece}
    for piece in answer.pieces(answer.reply.said):
        yield {"content": piece}
    for index, (id, call) in enumerate(answer.calls("call_")):
        yield {"tool_calls": [{"index": index, **_tool_call(id, call.name, "")}]}
        for piece in answer.pieces(arguments_text(call)):
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}


def _tool_call(id: str, name: str, arguments: str) -> Json:
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}


def _finish_reason(answer: Answer) -> str:
    return "tool_calls" if answer.reply.tool_calls else "stop"


def _usage(answer: Answer) -> Json:
    usage = answer.usage
    return {
        "prompt_tokens": usage.prompt,
        "completion_tokens": usage.output,
        "total_tokens": usage.prompt + usage.output,
        "prompt_tokens_details": {"cached_tokens": usage.cache_read, "cache_write_tokens": usage.cache_write},
        "completion_tokens_details": {"reasoning_tokens": usage.reasoning},
    }
