"""Chat Completions: caching is automatic, except where a reseller serves Claude."""

import re
from typing import Any

import msgspec
from msgspec import Raw, Struct

from sidecar.catalog.target import Cloud, Target
from sidecar.wire.anthropic.prompt import claude_rules, with_marked_content
from sidecar.wire.members import Fields, lookup
from sidecar.wire.prompt import (
    CacheOptions,
    CacheRules,
    PromptFormat,
    Run,
    SplitPrompt,
    run_at,
    runs_of,
)
from sidecar.wire.prompt_content import THINKING, Content, Section, lifetime_of, spoken
from sidecar.wire.values import UNREADABLE

_GPT = re.compile(r"gpt-(\d)(?:\.(\d{1,2}))?|o\d\b")
_INSTRUCTORS = ("system", "developer")
_ROLE_FIRST = re.compile(rb'\{\s*+"role"\s*+:\s*+"(\w++)"')
_THINKING_FIELDS = ("reasoning_content", "reasoning", "reasoning_details", "thinking_blocks")


class _Heading(Struct, gc=False):
    role: Any = None


_heading = msgspec.json.Decoder(_Heading).decode


class OpenAIPrompt(PromptFormat):
    """What Chat Completions and Responses have in common."""

    key_field = "prompt_cache_key"
    option_fields = (
        "prompt_cache_options",
        "prompt_cache_retention",
        "cache_control",
        "context_management",
        "truncation",
    )
    parameters: tuple[tuple[str, ...], ...] = (
        *(("prompt_cache_key",), ("service_tier",), ("tool_choice",), ("parallel_tool_calls",)),
        *(("reasoning",), ("prompt_cache_options", "mode")),
    )

    def rules(self, target: Target) -> CacheRules:
        if "claude" in target.model:
            return claude_rules(target.model, genuine=False)
        gpt = _GPT.match(target.model)
        version = (int(gpt[1] or 0), int(gpt[2] or 0)) if gpt else (0, 0)
        # Other vendors may refuse a field that they do not know.
        takes_key = bool(gpt) or target.channel.provider == "openai" or target.channel.cloud is Cloud.AZURE
        return CacheRules(lifetime=1800 if version >= (5, 6) else 300, takes_key=takes_key)

    def options(self, fields: Fields) -> CacheOptions:
        mark = lookup(fields, ("cache_control",))
        return CacheOptions(
            lifetime=lifetime_of(lookup(fields, ("prompt_cache_options",)) or mark)
            or lifetime_of({"ttl": lookup(fields, ("prompt_cache_retention",))}),
            explicit=lookup(fields, ("prompt_cache_options", "mode")) == "explicit",
            marks_end=bool(mark),
            prunes="context_management" in fields or lookup(fields, ("truncation",)) == "auto",
        )


class ChatPrompt(OpenAIPrompt):
    parameters = (
        *OpenAIPrompt.parameters,
        *(("response_format",), ("reasoning_effort",), ("verbosity",), ("thinking",)),
    )

    def split(self, fields: Fields) -> SplitPrompt:
        messages = run_at(fields, "messages")
        tools = runs_of(fields, "functions" if "functions" in fields else "tools")
        return SplitPrompt(tools, take_instructions(messages), messages)

    def message(self, message: dict[str, Any]) -> Content:
        content = spoken(message.get("role"), message.get("content"))
        if len(message) > 2 or "content" not in message:
            content.add_all(message.get("tool_calls") or message.get("function_call"))
            content.add_all(message.get("tool_call_id"))
            content.add_all(message.get("name"))
            if any(map(message.get, _THINKING_FIELDS)):
                content.traits |= THINKING
            if mark := message.get("cache_control"):
                content.mark(mark)
        return content

    def marked(self, block: Any, section: Section) -> list[Any] | None:
        return with_marked_content(block) if isinstance(block, dict) else None


def take_instructions(messages: Run) -> list[Run]:
    """Move the system messages at the front of a conversation to a run of their own."""
    count = 0
    try:
        while count < len(messages.span) - 1 and _role(messages.block(count)) in _INSTRUCTORS:
            count += 1
    except UNREADABLE:
        pass  # not a message, so the instructions end here
    return [messages.take(count)] if count else []


def _role(message: Raw) -> Any:
    """A system prompt is long, and nearly every client writes the role before it."""
    first = _ROLE_FIRST.match(message)
    return first[1].decode() if first else _heading(message).role
