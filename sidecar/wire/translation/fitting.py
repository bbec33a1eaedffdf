"""Fits a prompt to what the catalog says of its target."""

from collections.abc import Mapping
from typing import Any, TypeVar

from sidecar.catalog.target import Capabilities, Target
from sidecar.core.refusal import Reason, Refusal
from sidecar.wire.families import (
    takes_prefill,
)
from sidecar.wire.translation.decoding import untranslatable
from sidecar.wire.translation.history import repair_history
from sidecar.wire.translation.identifiers import fit_name
from sidecar.wire.translation.prompt import (
    MAX_CACHE_MARKS,
    CacheMark,
    Media,
    Part,
    Prompt,
    Reasoning,
    Result,
    Text,
    Tool,
    ToolChoice,
)
from sidecar.wire.translation.reasoning import nearest_offered
from sidecar.wire.translation.schemas import object_schema
from sidecar.wire.translation.tokens import BYTES_PER_TOKEN, estimate_tokens

UNSEEN_IMAGE = "[An image was left out here: this model reads only text.]"
GO_ON = "Continue."

_MARGIN = 1.25  # how far an estimate may be off

P = TypeVar("P", bound=Part)


def fit_prompt(prompt: Prompt, target: Target) -> dict[str, Tool]:
    """Change `prompt` in place. Return the client's tools, by the names under which the target sees them."""
    capabilities = target.capabilities
    repair_history(prompt, target)
    if prompt.messages and prompt.messages[-1].role == "assistant" and not takes_prefill(target):
        prompt.add("user", [Text(GO_ON)])
    if "image" not in capabilities.input:
        for message in prompt.messages:
            message.parts = [_as_text_only(part, prompt, capabilities) for part in message.parts]
    _fit_reasoning(prompt, target)
    if target.overrides.temperature is not None:
        prompt.sampling["temperature"] = target.overrides.temperature
    if prompt.verbosity and prompt.verbosity not in capabilities.verbosities:
        prompt.verbosity = None
        prompt.dropped.add("verbosity")
    return _fit_tools(prompt)


def fit_limits(prompt: Prompt, target: Target, body_size: int) -> None:
    """Lower the output limit to what the model can give. Refuse a prompt that clearly cannot fit."""
    capabilities = target.capabilities
    if target.overrides.max_output_tokens:
        prompt.max_tokens = target.overrides.max_output_tokens
    else:
        _lower_output_limit(prompt, capabilities.max_output_tokens)
    window = capabilities.context_window
    if not capabilities.known or body_size / BYTES_PER_TOKEN * _MARGIN + (prompt.max_tokens or 0) < window:
        return
    estimate = estimate_tokens(prompt)
    if estimate > window * _MARGIN:
        raise Refusal(  # agents know this phrase, and compact their history when they see it
            Reason.UNTRANSLATABLE,
            f"prompt is too long: {estimate} tokens > {window} maximum. "
            "By estimate, the `messages` exceed this model's context window.",
        )
    _lower_output_limit(prompt, max(window - int(estimate * _MARGIN), window // 8))


def _lower_output_limit(prompt: Prompt, limit: int) -> None:
    if prompt.max_tokens and prompt.max_tokens > limit:
        prompt.max_tokens = limit
        prompt.dropped.add("max_tokens")


def drop_cache_marks(prompt: Prompt) -> None:
    """For a target that takes no marks."""
    keep_cache_marks(prompt, 0)


def narrow_cache_marks(prompt: Prompt, flags: Mapping[str, Any]) -> None:
    if not flags.get("supportsCacheControlOnTools", True):
        for tool in prompt.tools:
            tool.cache = None
    if not flags.get("supportsLongCacheRetention", True):
        for part in (*prompt.cacheables(), prompt):
            part.cache = part.cache and CacheMark()


def keep_cache_marks(prompt: Prompt, limit: int = MAX_CACHE_MARKS) -> bool:
    """Keep the last `limit` marks, and tell whether there are any."""
    marked = [part for part in (*prompt.cacheables(), prompt) if part.cache]
    for part in marked[: max(len(marked) - limit, 0)]:
        part.cache = None
        prompt.dropped.add("cache_control")
    return bool(marked and limit)


def _fit_reasoning(prompt: Prompt, target: Target) -> None:
    asked = prompt.reasoning
    if effort := target.overrides.reasoning_effort:
        prompt.reasoning = Reasoning(effort, shown=bool(asked and asked.shown) and effort != "none")
    elif asked:
        prompt.reasoning = nearest_offered(asked, target.capabilities)
        if asked.is_on and not prompt.reasoning:
            prompt.dropped.add("reasoning")


def _fit_tools(prompt: Prompt) -> dict[str, Tool]:
    fitted = {fit_name(tool.name, tool.namespace): tool for tool in prompt.tools}
    tools = {name: Tool(tool.name, namespace=tool.namespace, kind=tool.kind) for name, tool in fitted.items()}
    for name, tool in fitted.items():
        tool.name, tool.schema = name, object_schema(tool.schema)
    prompt.tools = [*fitted.values()]
    choice = prompt.tool_choice
    if not tools:
        prompt.tool_choice = ToolChoice()
    elif choice.name:
        prompt.tool_choice = ToolChoice("required", fit_name(choice.name, choice.namespace))
    return tools


def _as_text_only(part: P, prompt: Prompt, capabilities: Capabilities) -> P | Text:
    if isinstance(part, Result):
        part.parts = [_as_text_only(inner, prompt, capabilities) for inner in part.parts]
    elif isinstance(part, Media):
        if part.is_image:
            prompt.dropped.add("images")
            return Text(UNSEEN_IMAGE, cache=part.cache)
        if capabilities.known:
            raise untranslatable(part.where, "the model reads only text")
    return part
