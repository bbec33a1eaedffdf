"""How OpenAI-style vendors depart from Chat Completions: the catalog's flags, and what they mean."""

from collections.abc import Mapping
from typing import Any

from sidecar.catalog.target import Cloud, Target
from sidecar.wire.efforts import effort_word
from sidecar.wire.families import (
    is_mistral,
    is_openai_model,
)
from sidecar.wire.values import Json

Flags = Mapping[str, Any]

_USUAL: Flags = {"maxTokensField": "max_tokens", "supportsReasoningEffort": True}
_OPENAI: Flags = {"maxTokensField": "max_completion_tokens", "supportsMidConvoSystemMessages": True}
_AZURE: Flags = {"maxTokensField": "max_completion_tokens"}  # for a deployment with a name of its own
_MISTRAL: Flags = {"requiresAssistantAfterToolResult": True}

# What the catalog leaves unsaid because it holds for all of a provider's models.
_BY_PROVIDER: Mapping[str, Flags] = {
    "deepseek": {"thinkingFormat": "deepseek", "requiresReasoningContentOnAssistantMessages": True},
    "mistral": {"supportsUsageInStreaming": False, "seedField": "random_seed"},
    "openrouter": {"thinkingFormat": "openrouter"},
}

# For each `thinkingFormat`: the fields that turn thinking on, and those that turn it off.
_SWITCHES: Mapping[str, tuple[Json, Json]] = {
    "zai": ({"thinking": {"type": "enabled", "clear_thinking": False}}, {"thinking": {"type": "disabled"}}),
    "deepseek": ({"thinking": {"type": "enabled"}}, {"thinking": {"type": "disabled"}}),
    "qwen": ({"enable_thinking": True}, {"enable_thinking": False}),
    "together": ({"reasoning": {"enabled": True}}, {"reasoning": {"enabled": False}}),
    "qwen-chat-template": (
        {"chat_template_kwargs": {"enable_thinking": True}},
        {"chat_template_kwargs": {"enable_thinking": False}},
    ),
    "baseten": (
        {"chat_template_args": {"enable_thinking": True}},
        {"chat_template_args": {"enable_thinking": False}},
    ),
}


def flags_of(target: Target) -> Flags:
    return {
        **_USUAL,
        **(_OPENAI if is_openai_model(target) else {}),
        **(_AZURE if target.channel.cloud is Cloud.AZURE and not target.capabilities.known else {}),
        **(_MISTRAL if is_mistral(target) else {}),
        **_BY_PROVIDER.get(target.channel.provider, {}),
        **target.capabilities.compat,
    }


def reasoning_fields(effort: str, budget: int, target: Target) -> Json:
    flags, word = flags_of(target), effort_word(effort, target)
    style = flags.get("thinkingFormat", "openai")
    if style == "openrouter" or (style == "ant-ling" and word):
        return {"reasoning": {"effort": word or effort}}
    on, off = _SWITCHES.get(style, ({}, {}))
    named: Json = {"reasoning_effort": word} if word and flags["supportsReasoningEffort"] else {}
    if effort == "none":
        return off or named
    budget_field = flags.get("thinkingTokenBudgetField")
    return on | (named or ({budget_field: budget} if budget_field else {}))
