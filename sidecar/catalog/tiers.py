"""What a service tier costs where a model's price list has no rates for it."""

from typing import NamedTuple


class TierRule(NamedTuple):
    factor: float  # on the standard rates for tokens
    like: str | None = None  # the tier whose rates it has instead, where those are listed


_HALF = TierRule(0.5, like="batch")
_LIST_PRICE = TierRule(1)

# Capacity that is bought in advance has no price for one call, which is then shown at the list price.
_PREPAID = ("reserved", "scale", "provisioned_throughput")

# By price list. The factors are the providers' own, and agree with the rates that LiteLLM lists.
_RULES: dict[str | None, dict[str, TierRule]] = {
    "anthropic": {"priority": _LIST_PRICE},  # prepaid too
    "aws": {"flex": _HALF, "priority": TierRule(1.75)},
    "azure": {"flex": _HALF},
    "google": {"flex": _HALF, "priority": TierRule(1.8)},
    "groq": {"flex": _LIST_PRICE, "performance": _LIST_PRICE},
    "openai": {"flex": _HALF},
}


def tier_rule(price_list: str | None, tier: str) -> TierRule | None:
    return _LIST_PRICE if tier in _PREPAID else _RULES.get(price_list, {}).get(tier)
