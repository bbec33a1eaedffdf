"""Converse: only what precedes a `cachePoint`, a block of its own, is cached."""

from typing import Any

from msgspec.structs import replace

from sidecar.catalog.target import Target
from sidecar.wire.anthropic.prompt import claude_rules
from sidecar.wire.members import Fields
from sidecar.wire.prompt import CacheRules, PromptFormat, SplitPrompt, members, run_at, runs_of
from sidecar.wire.prompt_content import SYSTEM, Content, Section, spoken

_MARK = {"cachePoint": {"type": "default"}}
_WITHOUT_CACHE = ("claude-3-haiku", "claude-3-sonnet", "claude-3-opus", "claude-3-5-sonnet-20240620")


class BedrockPrompt(PromptFormat):
    parameters = (("toolConfig", "toolChoice"), ("additionalModelRequestFields",), ("outputConfig",))

    def split(self, fields: Fields) -> SplitPrompt:
        tools = run_at(members(fields.get("toolConfig")), "tools", ("toolConfig",))
        return SplitPrompt([tools], runs_of(fields, "system"), run_at(fields, "messages"))

    def message(self, message: dict[str, Any]) -> Content:
        return spoken(message.get("role"), message.get("content"))

    def rules(self, target: Target) -> CacheRules:
        """A model that has no cache refuses a request with a mark."""
        model = target.model
        caches = "nova" in model or ("claude" in model and not any(old in model for old in _WITHOUT_CACHE))
        return replace(claude_rules(model, genuine=True), takes_marks=caches)

    def marked(self, block: Any, section: Section) -> list[Any] | None:
        if section is SYSTEM:
            return [block, _MARK]
        parts = block.get("content") if isinstance(block, dict) else None
        if not (isinstance(parts, list) and parts and isinstance(parts[-1], dict)):
            return None
        if parts[-1].keys() & {"document", "reasoningContent"}:  # refused directly before a mark
            return None
        return [{**block, "content": [*parts, _MARK]}]
