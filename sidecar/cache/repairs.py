"""The repairs that edit a request. Each is opt-in, and leaves alone what the client chose itself."""

from array import array
from collections.abc import Collection

from xxhash import xxh3_64_hexdigest

from sidecar.cache.blocks import last_answer
from sidecar.cache.draft import Draft
from sidecar.cache.fingerprint import marks_of
from sidecar.core.bounded import Weighed
from sidecar.wire.prompt import CacheRules
from sidecar.wire.prompt_content import MESSAGES, SYSTEM, TOOLS, Section
from sidecar.wire.prompt_edits import with_key, with_marks, with_tools_moved
from sidecar.wire.request import Request
from sidecar.wire.values import UNREADABLE

MAX_ORDER_BYTES = 8 * 2**20
MAX_RETIRED_TOOLS = 1024  # that a session no longer sends, and whose places are kept


class ToolOrders:
    """Keeps each session's tools in the order in which they first came. New ones go last."""

    def __init__(self) -> None:
        self._orders: Weighed[int, tuple[array[int], int]] = Weighed(MAX_ORDER_BYTES)

    def arrange(self, session: str, draft: Draft) -> bool:
        """Set the draft's `tool_sources`. Return whether the client shuffled since its last call."""
        tools = draft.blocks(TOOLS).identities()
        if len(tools) < 2:
            return False
        order, last = self._orders.get(hash(session)) or (array("Q"), 0)
        present = dict.fromkeys(tools)
        crowded = len(order) > len(present) + MAX_RETIRED_TOOLS
        known = dict.fromkeys(identity for identity in order if not crowded or identity in present)
        ranks = {identity: rank for rank, identity in enumerate(known | present)}
        for places in _exchangeable(draft, tools):
            sources = sorted(places, key=lambda place: ranks[tools[place]])
            draft.tool_sources |= {new: old for new, old in zip(places, sources, strict=True) if new != old}
        sent = hash(tuple(tools))
        self._orders.put(hash(session), (array("Q", ranks), sent), 8 * len(ranks) + 300)
        return sent != last and len(ranks) == len(present) == len(known)


def repair(
    draft: Draft, rules: CacheRules, wanted: Collection[str], owner: str
) -> tuple[Request, tuple[str, ...]]:
    """Return the request for a cache with these rules, and the names of the repairs that changed it."""
    try:
        return _repair(draft, rules, wanted, owner)
    except UNREADABLE:  # JSON that could be read, but not written again
        return draft.request, ()


def _repair(
    draft: Draft, rules: CacheRules, wanted: Collection[str], owner: str
) -> tuple[Request, tuple[str, ...]]:
    request, form = draft.request, draft.form
    names = []
    if draft.tool_sources:
        request = with_tools_moved(request, draft.prompt, draft.tool_sources)
        names.append("tool_order")
    if "breakpoints" in wanted and rules.takes_marks and not marks_of(draft):
        prompt = form.split(request.fields) if names else draft.prompt
        if (marked := with_marks(request, form, prompt, _places_for_marks(draft))) is not request:
            request = marked
            names.append("breakpoints")
    if "cache_key" in wanted and rules.takes_key:
        key = xxh3_64_hexdigest(owner.encode(errors="replace"))
        if (keyed := with_key(request, form, key)) is not request:
            request = keyed
            names.append("cache_key")
    return request, tuple(names)


def _exchangeable(draft: Draft, identities: list[int]) -> list[list[int]]:
    """Group the places of the tools by the kind of list that they are in. A mark keeps its place."""
    groups: dict[str | int, list[int]] = {}
    tools = enumerate(identities)
    for run in draft.prompt.tools:
        places = [place for _, (place, seen) in zip(run.span, tools, strict=False) if seen]
        if run.listed:
            groups.setdefault(run.path[-1], []).extend(places)
    return list(groups.values())


def _places_for_marks(draft: Draft) -> set[tuple[Section, int]]:
    """After what other conversations share, after what the last call sent, and after all."""
    messages = draft.blocks(MESSAGES)
    shared = SYSTEM if draft.blocks(SYSTEM) else TOOLS
    places = {
        (shared, len(draft.blocks(shared)) - 1),
        (MESSAGES, (last_answer(messages.all_traits()) or len(messages) - 1) - 1),
        (MESSAGES, len(messages) - 1),
    }
    return {place for place in places if place[1] >= 0}
