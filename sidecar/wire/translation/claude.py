"""Claude's rules for thinking and sampling, which hold in Messages and in Converse alike."""

from sidecar.catalog.target import Target
from sidecar.wire.anthropic.requests import version_takes_sampling
from sidecar.wire.efforts import MIN_CLAUDE_BUDGET, effort_word, within_limit
from sidecar.wire.families import (
    has_fixed_sampling,
    is_claude,
    thinks_adaptively,
)
from sidecar.wire.translation.prompt import CacheMark, Message, Prompt, Result, Text
from sidecar.wire.translation.seals import Seal
from sidecar.wire.values import Json

_USUAL_MAX_TOKENS = 32_000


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
            effort = effort_word(reasoning.effort, target)
            return {
                "thinking": {"type": "adaptive", "display": "summarized" if reasoning.shown else "omitted"},
                "output_config": {"effort": "low" if effort == "minimal" else effort},
            }
        limit = output_limit(prompt, target)
        budget = max(within_limit(reasoning.tokens, limit), MIN_CLAUDE_BUDGET)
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
    if thinks or has_fixed_sampling(target) or not version_takes_sampling(target, {}):
        return prompt.take_sampling({})
    both = "temperature" in prompt.sampling and is_claude(target)
    fields = prompt.take_sampling(
        {name: name for name in ("temperature", "top_k", *(() if both else ("top_p",)))}
    )
    if "temperature" in fields:
        fields["temperature"] = min(fields["temperature"], 1)
    return fields


def counts_on_caching(prompt: Prompt, target: Target) -> bool:
    """An agent written for an API that caches by itself would pay in full for every turn here."""
    return prompt.caches_unasked and bool(prompt.tools or prompt.cache_key) and is_claude(target)


def mark_preamble(prompt: Prompt) -> None:
    """Mark the end of the tools and the system prompt, a place that no later turn moves."""
    if preamble := prompt.system or prompt.tools:
        preamble[-1].cache = CacheMark()


def trim_prefill(turns: list[Message]) -> None:
    """An answer that Claude is to continue may not end in white space."""
    last = turns[-1]
    if last.role == "assistant" and isinstance(part := last.parts[-1], Text):
        part.text = part.text.rstrip()
