"""One block of a prompt, less all that the model does not see: marks, spellings, empty fields."""

import re
from collections.abc import Callable
from enum import IntEnum
from typing import Any

from msgspec import Raw, Struct

from sidecar.wire.values import decode, obj, text

# What a block is, or holds. Plain bits: `enum.Flag` costs a microsecond an operation.
QUESTION, ANSWER, THINKING, IMAGE, TOOL_RESULT = 1, 2, 4, 8, 16

MAX_MARKS = 8  # that are followed; no provider writes at more than four

_ROLES = {"user": QUESTION, "assistant": ANSWER, "model": ANSWER, "tool": TOOL_RESULT}
_PARTS = {
    **dict.fromkeys(("thinking", "redacted_thinking", "reasoningContent", "thought"), THINKING),
    **dict.fromkeys(("tool_result", "toolResult", "functionResponse", "function_response"), TOOL_RESULT),
    "function_call_output": TOOL_RESULT,
    **dict.fromkeys(("image", "image_url", "input_image"), IMAGE),
}
_MARKS = ("cache_control", "prompt_cache_breakpoint", "cachePoint")
_BILLING_HEADER = "x-anthropic-billing-header"  # Claude Code's; no model is shown it
_DURATION = re.compile(r"(\d{1,6})([mh])")


class Section(IntEnum):
    TOOLS = 0
    SYSTEM = 1
    MESSAGES = 2


SECTIONS = TOOLS, SYSTEM, MESSAGES = tuple(Section)  # quicker to reach than through the class


class Content(Struct, gc=False):
    """A block without parts is not in the prompt, though it may be a mark or hidden thinking."""

    parts: list[Any]
    role: str = ""
    traits: int = 0
    marks: tuple[tuple[int, float], ...] = ()  # how many parts precede each, and its lifetime or 0

    def add(self, part: Any) -> None:
        if not isinstance(part, dict):
            self.parts.append(part)
            return
        kind = part.get("type") or ("thought" if part.get("thought") else next(iter(part), None))
        trait = _PARTS.get(kind, 0) if isinstance(kind, str) else 0
        self.traits |= trait
        marks = [mark for name in _MARKS if (mark := part.pop(name, None))]
        if part and trait != THINKING:
            self.parts.append(part["text"] if "text" in part else self._envelope(part))
        if marks:
            self.mark(marks[0])

    def add_all(self, parts: Any) -> None:
        for part in parts if isinstance(parts, list) else [parts] if parts else []:
            self.add(part)

    def mark(self, mark: Any) -> None:
        self._note_mark(len(self.parts), lifetime_of(mark) or 0)

    def _note_mark(self, parts: int, lifetime: float) -> None:
        self.marks = (*self.marks[1 - MAX_MARKS :], (parts, lifetime))

    def _envelope(self, part: dict[str, Any]) -> dict[str, Any]:
        """Sort a part's own keys, which the provider parses, but not those of the data that it carries."""
        for name in ("content", "output"):
            if isinstance(part.get(name), list | str):
                inner = Content([])
                inner.add_all(part[name])
                part[name] = inner.parts
                self.traits |= inner.traits & IMAGE
                if inner.marks:
                    self._note_mark(len(self.parts) + 1, inner.marks[-1][1])
        return {name: part[name] for name in sorted(part) if part[name] is not None}


def lifetime_of(mark: Any) -> float | None:
    """Read the `ttl` of a mark, such as "5m" or "1h", in seconds."""
    found = _DURATION.fullmatch(text(obj(mark).get("ttl")))
    return int(found[1]) * (60 if found[2] == "m" else 3600) if found else None


def spoken(role: Any, parts: Any) -> Content:
    """Return the content of a message."""
    role = role if isinstance(role, str) else "user"
    content = Content([], role, _ROLES.get(role, 0))
    if isinstance(parts, str) and parts:
        content.parts.append(parts)
        return content
    content.add_all(parts)
    if content.traits & TOOL_RESULT and not any(isinstance(part, str) for part in content.parts):
        content.traits &= ~QUESTION
    return content


def read_block(raw: Raw, section: Section, read_message: Callable[[dict[str, Any]], Content]) -> Content:
    value = decode(raw)
    if value is None:
        return Content([raw])
    try:
        if not isinstance(value, dict):
            content = spoken("user" if section is MESSAGES else "", value)
        elif section is MESSAGES or "role" in value:
            content = read_message(value)
        else:
            content = _tool(value) if section is TOOLS else spoken("", [value])
    except RecursionError:
        return Content([raw])
    if section is SYSTEM and content.parts:
        content.parts[0] = _without_billing_header(content.parts[0])
        content.parts = [part for part in content.parts if part != ""]
    return content


def _tool(tool: dict[str, Any]) -> Content:
    marks = [mark for name in _MARKS if (mark := tool.pop(name, None))]
    content = Content([tool] if tool else [])
    if marks:
        content.mark(marks[0])
    return content


def _without_billing_header(part: Any) -> Any:
    return part.partition("\n")[2] if isinstance(part, str) and part.startswith(_BILLING_HEADER) else part
