"""Messages: only what precedes a `cache_control` mark is cached."""

import re
from typing import Any

from sidecar.catalog.target import Target
from sidecar.wire.members import Fields, lookup
from sidecar.wire.prompt import (
    CacheOptions,
    CacheRules,
    PromptFormat,
    SplitPrompt,
    run_at,
    runs_of,
)
from sidecar.wire.prompt_content import (
    MESSAGES,
    Content,
    Section,
    lifetime_of,
    spoken,
)

_MINIMUMS = ((re.compile(r"(haiku|opus)-4[-.][56]"), 4096), (re.compile("haiku"), 2048))
_MARK = {"cache_control": {"type": "ephemeral"}}
_UNMARKABLE = ("thinking", "redacted_thinking")


class AnthropicPrompt(PromptFormat):
    option_fields = ("cache_control", "context_management")
    parameters = (
        *(("tool_choice",), ("thinking",), ("output_config",), ("output_format",)),
        *(("speed",), ("inference_geo",), ("mcp_servers",)),
    )

    def split(self, fields: Fields) -> SplitPrompt:
        messages = run_at(fields, "messages")
        return SplitPrompt(runs_of(fields, "tools"), runs_of(fields, "system"), messages)

    def message(self, message: dict[str, Any]) -> Content:
        return spoken(message.get("role"), message.get("content"))

    def rules(self, target: Target) -> CacheRules:
        genuine = target.channel.provider == "anthropic" or target.channel.cloud is not None
        return claude_rules(target.model, genuine=genuine)

    def options(self, fields: Fields) -> CacheOptions:
        mark = lookup(fields, ("cache_control",))
        return CacheOptions(
            lifetime=lifetime_of(mark), marks_end=bool(mark), prunes="context_management" in fields
        )

    def marked(self, block: Any, section: Section) -> list[Any] | None:
        if isinstance(block, dict) and section is MESSAGES:
            return with_marked_content(block)
        if isinstance(block, dict) and block.get("defer_loading"):
            return None
        return _marked_parts(block if isinstance(block, str) else [block])


def claude_rules(model: str, *, genuine: bool) -> CacheRules:
    minimum = next((tokens for pattern, tokens in _MINIMUMS if pattern.search(model)), 1024)
    return CacheRules(minimum=minimum, marks="needed" if genuine else "maybe_needed", takes_marks=True)


def with_marked_content(message: dict[str, Any]) -> list[Any] | None:
    parts = _marked_parts(message.get("content"))
    return parts and [{**message, "content": parts}]


def _marked_parts(parts: Any) -> list[Any] | None:
    if isinstance(parts, str):
        parts = [{"type": "text", "text": parts}]
    if not (isinstance(parts, list) and parts and isinstance(last := parts[-1], dict)):
        return None
    if last.get("type") in _UNMARKABLE or not str(last.get("text", ".")).strip():
        return None
    return [*parts[:-1], last | _MARK]
