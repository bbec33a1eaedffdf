"""generateContent: caching is automatic, unless the request names a cache. Keys have two spellings."""

import math
import re
from typing import Any

from sidecar.catalog.target import Target
from sidecar.wire.members import Fields, lookup
from sidecar.wire.prompt import (
    CacheOptions,
    CacheRules,
    PromptFormat,
    Run,
    SplitPrompt,
    lone_run,
    members,
    run_at,
    runs_of,
)
from sidecar.wire.prompt_content import THINKING, Content, spoken

_WITHOUT_CACHE = re.compile(r"gemma|gemini-(1\.|2\.0)|image|tts")


class GeminiPrompt(PromptFormat):
    option_fields = ("cachedContent", "cached_content")
    parameters = (
        *(("cachedContent",), ("toolConfig",), ("generationConfig", "thinkingConfig")),
        *(("generationConfig", "responseSchema"), ("generationConfig", "responseJsonSchema")),
        *(("cached_content",), ("tool_config",), ("generation_config", "thinking_config")),
        *(("generation_config", "response_schema"), ("generation_config", "response_json_schema")),
    )

    def split(self, fields: Fields) -> SplitPrompt:
        tools = [run for listed in runs_of(fields, "tools") for run in _declarations(listed)]
        system = [
            run_at(members(fields[name]), "parts", (name,))
            for name in ("systemInstruction", "system_instruction")
            if name in fields
        ]
        return SplitPrompt(tools, system, run_at(fields, "contents"))

    def message(self, message: dict[str, Any]) -> Content:
        parts = message.get("parts")
        signatures = [
            part.pop("thoughtSignature", None) or part.pop("thought_signature", None)
            for part in (parts if isinstance(parts, list) else ())
            if isinstance(part, dict)
        ]
        content = spoken(message.get("role"), parts)
        if any(signatures):
            content.traits |= THINKING
        return content

    def rules(self, target: Target) -> CacheRules:
        if _WITHOUT_CACHE.search(target.model):
            return CacheRules(minimum=math.inf)
        return CacheRules(minimum=2048 if "2.5" in target.model else 4096)

    def options(self, fields: Fields) -> CacheOptions:
        named = bool(lookup(fields, ("cachedContent",), ("cached_content",)))
        return CacheOptions(explicit=named, lifetime=3600 if named else None)


def _declarations(tools: Run) -> list[Run]:
    """Each function is a block, and so is each of the provider's own tools."""
    runs = []
    for index, tool in enumerate(tools.blocks()):
        path, fields = (*tools.path, index) if tools.listed else tools.path, members(tool)
        lists = [run_at(fields, name, path) for name in fields]
        runs += [run for run in lists if run.listed] or [lone_run(path, tool)]
    return runs
