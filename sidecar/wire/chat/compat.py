"""How OpenAI-style vendors depart from Chat Completions: the catalog's flags, and what they mean."""

from collections.abc import Mapping
from typing import Any

from sidecar.catalog.target import Target
from sidecar.wire.translation.identifiers import is_mistral
from sidecar.wire.translation.openai_style import is_openai_model
from sidecar.wire.translation.prompt import Reasoning
from sidecar.wire.translation.reasoning import budget_of, vendor_word
from sidecar.wire.values import Json

Flags = Mapping[str, Any]

_USUAL: Flags = {"maxTokensField": "max_tokens", "supportsReasoningEffort": True}
_OPENAI: Flags = {"maxTokensField": "max_completion_tokens", "supportsMidConvoSystemMessages": True}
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
        **(_MISTRAL if is_mistral(target) else {}),
        **_BY_PROVIDER.get(target.channel.provider, {}),
        **target.capabilities.compat,
    }


def reasoning_fields(reasoning: Reasoning, target: Target, flags: Flags) -> Json:
    effort = vendor_word(reasoning, target.capabilities)
    style = flags.get("thinkingFormat", "openai")
    if style == "openrouter":
        return {"reasoning": {"effort": effort}}
    on, off = _SWITCHES.get(style, ({}, {}))
    if not reasoning.is_on:
        named = flags["supportsReasoningEffort"] and target.capabilities.effort_values.get("none")
        return off or ({"reasoning_effort": named} if named else {})
    fields = dict(on)
    if flags["supportsReasoningEffort"]:
        fields["reasoning_effort"] = effort
    if (budget_field := flags.get("thinkingTokenBudgetField")) and "reasoning_effort" not in fields:
        fields[budget_field] = budget_of(reasoning)
    return fields
