"""Responses: caching is automatic, and tools and instructions may be items of `input`."""

from typing import Any

from sidecar.wire.chat.prompt import OpenAIPrompt, take_instructions
from sidecar.wire.members import Fields, lookup
from sidecar.wire.prompt import SplitPrompt, members, run_at, runs_of
from sidecar.wire.prompt_content import ANSWER, THINKING, Content, spoken
from sidecar.wire.values import text


class ResponsesPrompt(OpenAIPrompt):
    parameters = (*OpenAIPrompt.parameters, ("text",), ("prompt",))
    stores_answers = True

    def split(self, fields: Fields) -> SplitPrompt:
        items = run_at(fields, "input")
        tools = runs_of(fields, "tools")
        first = members(items.block(0)) if len(items.span) > 1 else {}
        if "tools" in first:  # Codex's `additional_tools`
            tools.append(run_at(first, "tools", ("input", 0)))
            items.take(1)
        return SplitPrompt(tools, runs_of(fields, "instructions") + take_instructions(items), items)

    def message(self, message: dict[str, Any]) -> Content:
        if "role" in message and "content" in message:
            return spoken(message["role"], message["content"])
        kind = str(message.get("type"))
        if kind == "reasoning":
            return Content([], traits=THINKING)
        if kind != "item_reference":
            message.pop("id", None)
        message.pop("status", None)
        content = Content([], traits=ANSWER if kind.endswith("_call") else 0)
        content.add(message)
        return content

    def follows(self, fields: Fields) -> str | None:
        if "previous_response_id" not in fields:
            return None
        return text(lookup(fields, ("previous_response_id",))) or None
