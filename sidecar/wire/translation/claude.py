"""Claude's rules for thinking and sampling, which hold in Messages and in Converse alike."""

import re

from sidecar.catalog.target import Target
from sidecar.wire.efforts import thinks_adaptively
from sidecar.wire.translation.prompt import CacheMark, Message, Prompt, Result, Text
from sidecar.wire.translation.reasoning import budget_of, vendor_word
from sidecar.wire.translation.seals import Seal
from sidecar.wire.values import Json

MIN_BUDGET = 1_024
_USUAL_MAX_TOKENS = 32_000

# The catalog has a flag for this on Anthropic's API, but none on Bedrock.
_FIXED_SAMPLING = re.compile(r"claude-[a-z]+-(?:4[-.][7-9]|[5-9])(?!\d)")


def output_limit(prompt: Prompt, target: Target) -> int:
    return prompt.max_tokens or min(target.capabilities.max_output_tokens, _USUAL_MAX_TOKENS)


def thinking_fields(prompt: Prompt, turns: list[Message], target: Target) -> Json:
    """Return `thinking` and, for a model that thinks adaptively, `output_config`."""
    reasoning = prompt.reasoning
    if not reasoning:
        return {}
    if not reasoning.is_on:
        return {"thinking": {"type": "disabled"}}
    if prompt.tool_choice.mode != "required":
        if thinks_adaptively(target):
            effort = vendor_word(reasoning, target.capabilities)
            return {
                "thinking": {"type": "adaptive", "display": "summarized" if reasoning.shown else "omitted"},
                "output_config": {"effort": "low" if effort == "minimal" else effort},
            }
        limit = output_limit(prompt, target)
        budget = max(min(budget_of(reasoning), limit * 7 // 8), MIN_BUDGET)
        if budget < limit and _may_think(turns):
            return {"thinking": {"type": "enabled", "budget_tokens": budget}}
    prompt.dropped.add("reasoning")
    return {}


def _may_think(turns: list[Message]) -> bool:
    """On a budget, Claude can only continue a turn that began with its own thinking."""
    may_think = True
    for turn in reversed(turns):
        if turn.role == "assistant":
            may_think = isinstance(turn.parts[0], Seal)
        elif not isinstance(turn.parts[0], Result):
            break
    return may_think


def sampling_fields(prompt: Prompt, target: Target, thinking: Json) -> Json:
    """Claude takes no sampling settings while it thinks, and never both `temperature` and `top_p`."""
    thinks = thinking.get("thinking", {}).get("type", "disabled") != "disabled"
    if thinks or not target.capabilities.compat.get(
        "supportsTemperature", not _FIXED_SAMPLING.search(target.model)
    ):
        return prompt.take_sampling({})
    both = "temperature" in prompt.sampling and "claude" in target.model
    fields = prompt.take_sampling(
        {name: name for name in ("temperature", "top_k", *(() if both else ("top_p",)))}
    )
    if "temperature" in fields:
        fields["temperature"] = min(fields["temperature"], 1)
    return fields


def counts_on_caching(prompt: Prompt) -> bool:
    """An agent written for an API that caches by itself would pay in full for every turn here."""
    return prompt.caches_unasked and bool(prompt.tools or prompt.cache_key)


def mark_preamble(prompt: Prompt) -> None:
    """Mark the end of the tools and the system prompt, a place that no later turn moves."""
    if preamble := prompt.system or prompt.tools:
        preamble[-1].cache = CacheMark()


def trim_prefill(turns: list[Message]) -> None:
    """An answer that Claude is to continue may not end in white space."""
    last = turns[-1]
    if last.role == "assistant" and isinstance(part := last.parts[-1], Text):
        part.text = part.text.rstrip()
