"""OpenAI Responses."""

from collections.abc import Iterator
from itertools import count

from sidecar.core.usage import Usage
from sidecar.demo.provider.answer import Answer, Event, Json, Stream, arguments_text, sse
from sidecar.demo.provider.apis.openai import CREATED, OpenAI
from sidecar.demo.provider.script import Error

Events = Iterator[tuple[str, Json]]
CALL_FIELDS = {"function_call": "arguments", "custom_tool_call": "input"}


class Responses(OpenAI):
    def whole(self, answer: Answer) -> Json:
        return {
            **_started(answer),
            "status": "completed",
            "service_tier": "default",
            "output": list(_items(answer)),
            "usage": _usage(answer),
        }

    def stream(self, answer: Answer) -> Stream:
        numbers = count()

        def event(name: str, fields: Json, reports: Usage | None = None) -> Event:
            kind = f"response.{name}"
            return Event(sse({"type": kind, "sequence_number": next(numbers), **fields}, kind), reports)

        whole = self.whole(answer)
        preamble = [event(name, {"response": _started(answer)}) for name in ("created", "in_progress")]
        output: list[Event] = []
        for index, item in enumerate(whole["output"]):
            for name, fields in _item_events(answer, item):
                part = preamble if not output and name.endswith(".added") else output
                part.append(event(name, {"output_index": index, **fields}))
        return Stream(preamble, output, [event("completed", {"response": whole}, answer.usage)])

    def error_event(self, error: Error) -> bytes:
        return sse({"type": "error", "sequence_number": 0, **self.error_body(error)}, "error")


def _started(answer: Answer) -> Json:
    return {
        "id": answer.id("resp_"),
        "object": "response",
        "created_at": CREATED,
        "status": "in_progress",
        "error": None,
        "incomplete_details": None,
        "model": answer.request.model,
        "output": [],
        "parallel_tool_calls": True,
        "service_tier": "auto",
        "tool_choice": "auto",
        "tools": [],
        "usage": None,
    }


def _items(answer: Answer) -> Iterator[Json]:
    reply = answer.reply
    if reply.thinking:
        summary = [{"type": "summary_text", "text": reply.thinking}]
        yield {
            "id": answer.id("rs_"),
            "type": "reasoning",
            "summary": summary,
            "encrypted_content": reply.signature,
        }
    if reply.said:
        content = [{"type": "output_text", "text": reply.said, "annotations": [], "logprobs": []}]
        yield {
            "id": answer.id("msg_"),
            "type": "message",
            "status": "completed",
            "role": "assistant",
            "content": content,
        }
    for id, call in answer.calls("call_"):
        prefix, kind = (
            ("ctc", "custom_tool_call") if isinstance(call.arguments, str) else ("fc", "function_call")
        )
        yield {
            "id": f"{prefix}_{id}",
            "type": kind,
            "status": "completed",
            "call_id": id,
            "name": call.name,
            CALL_FIELDS[kind]: arguments_text(call),
        }


def _item_events(answer: Answer, item: Json) -> Events:
    place = {"item_id": item["id"]}
    if item["type"] == "reasoning":
        yield "output_item.added", {"item": {"id": item["id"], "type": "reasoning", "summary": []}}
        place["summary_index"] = 0
        yield from _part_events(
            answer, "reasoning_summary_part", "reasoning_summary_text", item["summary"][0], place
        )
    elif item["type"] == "message":
        yield "output_item.added", {"item": {**item, "status": "in_progress", "content": []}}
        place |= {"content_index": 0, "logprobs": []}
        yield from _part_events(answer, "content_part", "output_text", item["content"][0], place)
    else:
        field = CALL_FIELDS[item["type"]]
        yield "output_item.added", {"item": {**item, "status": "in_progress", field: ""}}
        for piece in answer.pieces(item[field]):
            yield f"{item['type']}_{field}.delta", {**place, "delta": piece}
        yield f"{item['type']}_{field}.done", {**place, "name": item["name"], field: item[field]}
    yield "output_item.done", {"item": item}


def _part_events(answer: Answer, part_name: str, text_name: str, part: Json, place: Json) -> Events:
    yield f"{part_name}.added", {**place, "part": {**part, "text": ""}}
    for piece in answer.pieces(part["text"]):
        yield f"{text_name}.delta", {**place, "delta": piece}
    yield f"{text_name}.done", {**place, "text": part["text"]}
    yield f"{part_name}.done", {**place, "part": part}


def _usage(answer: Answer) -> Json:
    usage = answer.usage
    return {
        "input_tokens": usage.prompt,
        "input_tokens_details": {"cached_tokens": usage.cache_read, "cache_write_tokens": usage.cache_write},
        "output_tokens": usage.output,
        "output_tokens_details": {"reasoning_tokens": usage.reasoning},
        "total_tokens": usage.prompt + usage.output,
    }
