"""The first place, in the order of the prefix, at which a request differs from the one that it continues."""

from msgspec import Struct

from sidecar.cache.blocks import Sketch
from sidecar.cache.culprits import excerpt, name_culprit
from sidecar.cache.draft import Draft
from sidecar.cache.fingerprint import Fingerprint
from sidecar.cache.lineage import first_difference
from sidecar.core.record import BreakCause, Excerpt
from sidecar.wire.prompt_content import MESSAGES, SYSTEM, TOOLS, Section

_CAUSES = (BreakCause.TOOLS, BreakCause.SYSTEM, BreakCause.MESSAGES)
_NOUNS = ("tool", "block", "message")


class Finding(Struct):
    cause: BreakCause
    where: str | None = None
    culprit: str | None = None
    excerpt: Excerpt | None = None
    was_at: tuple[Section, int] | None = None  # the changed block's position in the earlier request


def first_change(
    then: Fingerprint, now: Fingerprint, draft: Draft, old_draft: Draft | None
) -> Finding | None:
    """`old_draft` is there only if an excerpt is wanted."""

    def edit(section: Section) -> Finding | None:
        old, new = then.records[section], now.records[section]
        if new.startswith(old) if section is MESSAGES else new == old:
            return None
        return _edit(section, then.sketches(section), now.sketches(section), draft, old_draft)

    found = edit(TOOLS) or edit(SYSTEM) or _parameter(then.parameters, now.parameters)
    return found or (edit(MESSAGES) if draft.follows is None else None)


def _parameter(before: dict[str, int], after: dict[str, int]) -> Finding | None:
    for name in after | before:
        if before.get(name) != after.get(name):
            return Finding(BreakCause.PARAMETERS, name)
    return None


def _edit(
    section: Section, before: list[Sketch], after: list[Sketch], draft: Draft, old_draft: Draft | None
) -> Finding | None:
    old, new = ([block.identity ^ block.exact for block in blocks] for blocks in (before, after))
    at = first_difference(old, new)
    was, now = (blocks[at] if at < len(blocks) else None for blocks in (before, after))
    if was is None and (now is None or section is MESSAGES):
        return None
    position = now.position if now else after[-1].position + 1 if after else 0
    finding = Finding(
        _CAUSES[section], draft.place(section, position), was_at=was and (section, was.position)
    )
    text = draft.text(section, now.position) if now else ""
    if section is TOOLS and _is_shuffle(before, after):
        finding.cause = BreakCause.TOOL_ORDER
    elif was and now and at + 1 < len(old) and old[at + 1 :] == new[at + 1 : len(old)]:
        finding.culprit = name_culprit(was, now, text)  # what follows is in place, even if it repeats this
    elif was is None or (old[at] in new[at:] and new[at] not in old[at:]):
        finding.culprit = f"{_NOUNS[section]}_added"
    elif now is None or (new[at] in old[at:] and old[at] not in new[at:]):
        finding.culprit = f"{_NOUNS[section]}_removed"
    else:
        finding.culprit = name_culprit(was, now, text)
    if old_draft is not None:
        finding.excerpt = excerpt(old_draft.text(section, was.position) if was else "", text)
    return finding


def _is_shuffle(before: list[Sketch], after: list[Sketch]) -> bool:
    old, new = ([block.identity for block in blocks] for blocks in (before, after))
    return old != new and sorted(old) == sorted(new)
