"""Finds the call that another continues. Sub-agents, side calls and compactions continue none."""

from collections import Counter
from collections.abc import Iterable, Iterator
from operator import eq

from sidecar.cache.blocks import EDGE, IDENTITY_BYTES, Sketch
from sidecar.cache.fingerprint import Fingerprint
from sidecar.cache.history import Footprint
from sidecar.wire.prompt_content import ANSWER, MESSAGES, SYSTEM, TOOLS

COMPACTED = 0.8  # a history that was cut to less than this share of its size was meant to be
OTHER_PROMPT_BYTES = 256
SHORT_BYTES = 2 * EDGE  # any edit of so short a text may look like a rewrite
MAX_COMPARED = 16  # calls, or rewritten system blocks, that get a close look


def find_earlier(calls: list[Footprint], now: Fingerprint) -> Footprint | None:
    """`calls` are those that had finished when this one began, oldest first."""
    calls = [call for call in calls if call.fingerprint.dialogue]
    repeated = [call for call in reversed(calls) if now.dialogue.startswith(call.fingerprint.dialogue)]
    repeated.sort(key=lambda call: _closeness(call, now), reverse=True)
    parent = _first_of_same_agent(repeated[:MAX_COMPARED], now)
    if parent is not None and not parent.continued and len(parent.fingerprint.dialogue) >= now.repeats:
        return parent
    repeats = len(repeated[0].fingerprint.identities()) if repeated else -1
    return _first_of_same_agent(_originals(calls, now, repeats), now) or parent


def _originals(calls: list[Footprint], now: Fingerprint, repeats: int) -> Iterator[Footprint]:
    """Yield the calls of which this may be an edited copy, unless it is closer to another as it is."""
    present = set(now.identities())
    ends = [call for call in reversed(calls) if not call.continued]
    shared = {call: sum(map(present.__contains__, call.fingerprint.identities())) for call in ends}
    for call in sorted(ends, key=shared.__getitem__, reverse=True)[:MAX_COMPARED]:
        longer = now.dialogue[: IDENTITY_BYTES * (shared[call] + 1)]
        if shared[call] <= repeats or any(other.fingerprint.dialogue.startswith(longer) for other in calls):
            return
        if _is_edit(call.fingerprint, now, alone=len(calls) == 1 and _closeness(call, now)[1]):
            yield call


def first_difference(before: list[int], after: list[int]) -> int:
    """Return the length of the common prefix."""
    pairs = enumerate(zip(before, after, strict=False))
    return next((index for index, (old, new) in pairs if old != new), min(len(before), len(after)))


def _closeness(call: Footprint, now: Fingerprint) -> tuple[int, bool, bool]:
    then = call.fingerprint
    return len(then.dialogue), then.records[:2] == now.records[:2], then.model == now.model


def _first_of_same_agent(calls: Iterable[Footprint], now: Fingerprint) -> Footprint | None:
    return next((call for call in calls if not _is_other_agent(call.fingerprint, now)), None)


def _is_other_agent(then: Fingerprint, now: Fingerprint) -> bool:
    """One thing that changed is a break. A side call differs in several at once."""
    if then.records[:2] == now.records[:2]:
        return False
    old_tools, new_tools = then.sketches(TOOLS), now.sketches(TOOLS)
    old_names, new_names = ({tool.identity for tool in tools} for tools in (old_tools, new_tools))
    old_system, new_system = then.sketches(SYSTEM), now.sketches(SYSTEM)
    if not _is_rewritten(old_system, new_system):
        return then.model != now.model and old_names != new_names and old_names.isdisjoint(new_names)
    small, large = sorted((_size(old_system), _size(new_system)))
    resized = small > 0 and large > 2 * small + OTHER_PROMPT_BYTES
    other_task = then.dialogue[:IDENTITY_BYTES] != now.dialogue[:IDENTITY_BYTES] and large > SHORT_BYTES
    if resized or other_task or then.model != now.model:
        return True
    return _is_rewritten(old_tools, new_tools) if now.repeats and old_tools else old_names != new_names


def _is_rewritten(before: list[Sketch], after: list[Sketch]) -> bool:
    kept = {block.identity for block in before} & {block.identity for block in after}
    added = [block for block in after if block.identity not in kept][:MAX_COMPARED]
    lost = [block for block in before if block.identity not in kept and not any(map(block.resembles, added))]
    return 2 * _size(lost) > _size(before)


def _is_edit(then: Fingerprint, now: Fingerprint, *, alone: bool) -> bool:
    """Is this the earlier history with a change in it, rather than a branch, a summary or another one?

    `alone`: the session has had no other call, whose summary this could be, and is set up as it was.
    """
    old, new = then.identities(), now.identities()
    same = first_difference(old, new)
    kept = Counter(old[same:]) & Counter(new[same:])
    if same in (len(old), len(new)) or (not kept and same < len(old) - 1):
        return False
    before, after = then.sketches(MESSAGES), now.sketches(MESSAGES)
    if same == len(old) - 1:  # only its last message differs: an edit if that was then answered
        answered = len(new) > len(old) and after[len(old)].traits & ANSWER != 0
        return answered and (same > 0 or (alone and len(new) <= 3) or before[0].resembles(after[0]))
    if len(new) <= len(old) and not any(block.traits & ANSWER for block in after):
        return False
    in_place = sum(map(eq, old[same:], new[same:]))
    if len(new) >= len(old) and in_place and 2 * in_place + (len(new) > len(old)) >= len(old) - same:
        return True
    moved = kept.total()
    summarised = len(old) - same - moved > 1 and new[same] not in kept
    return not summarised and 2 * (same + moved) > len(old) and _size(after) >= COMPACTED * _size(before)


def _size(blocks: list[Sketch]) -> int:
    return sum(block.size for block in blocks)
