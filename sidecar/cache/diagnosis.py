"""Why a call read less than the earlier one left. The provider's usage has decided that it did."""

from msgspec import Struct

from sidecar.cache.blocks import Sketch
from sidecar.cache.draft import Draft
from sidecar.cache.history import Call
from sidecar.cache.lineage import first_difference
from sidecar.core.record import BreakCause
from sidecar.wire.prompt_content import IMAGE, QUESTION, THINKING, Section

LOOK_BACK = 20  # how many blocks before a mark an explicit cache searches

_CAUSES = (BreakCause.TOOLS, BreakCause.SYSTEM, BreakCause.MESSAGES)


class Change(Struct):
    """The first block that differs. One side is None where a block was added or removed."""

    section: Section
    before: Sketch | None
    after: Sketch | None


class Finding(Struct):
    cause: BreakCause
    where: str | None = None
    culprit: str | None = None
    change: Change | None = None


class Diagnosis:
    def __init__(self, earlier: Call, call: Call, draft: Draft, *, explicit: bool) -> None:
        self._earlier, self._call, self._draft = earlier, call, draft
        self._then, self._now = earlier.fingerprint, call.fingerprint
        self._marks = self._then.marks if explicit else ()
        self._explicit = explicit

    def find(self) -> Finding | None:
        """Return the first reason in the order of the prefix, or None if the loss was to be expected."""
        edit = (
            self._edit(Section.TOOLS) or self._edit(Section.SYSTEM) or self._parameters() or self._history()
        )
        found = self._destination() or (edit if edit and self._was_cached(edit) else self._breakpoints())
        if found or self._earlier.continued or self._is_retry():
            return found or edit  # a branch or a retry is no break in itself
        if self._call.sent - self._earlier.sent > self._lifetime():
            return Finding(BreakCause.TTL)
        if edit or self._now.options.prunes or self._thinking_was_stripped():
            return edit
        return self._thinking_dropped() or self._first_image() or Finding(BreakCause.SERVER)

    def _is_retry(self) -> bool:
        return self._draft.follows is None and self._then.dialogue == self._now.dialogue

    def _destination(self) -> Finding | None:
        renamed = self._then.model != self._now.model
        where = "model" if renamed and "model" in self._draft.request.fields else None
        same_channel = self._call.shares_channel_with(self._earlier)
        if self._call.target.model != self._earlier.target.model and (renamed or same_channel):
            return Finding(BreakCause.MODEL, where, None if renamed else "fallback")
        return None if same_channel else Finding(BreakCause.ROUTE, where, None if renamed else "fallback")

    def _parameters(self) -> Finding | None:
        before, after = self._then.parameters, self._now.parameters
        for name in after | before:
            if before.get(name) != after.get(name):
                return Finding(BreakCause.PARAMETERS, name)
        if self._earlier.target.overrides != self._call.target.overrides:
            return Finding(BreakCause.PARAMETERS, culprit="override")
        return None

    def _history(self) -> Finding | None:
        return self._edit(Section.MESSAGES) if self._draft.follows is None else None

    def _edit(self, section: Section) -> Finding | None:
        grows = section is Section.MESSAGES
        then, now = self._then.records[section], self._now.records[section]
        if now.startswith(then) if grows else now == then:
            return None
        before, after = self._then.sketches(section), self._now.sketches(section)
        old, new = ([block.identity ^ block.exact for block in blocks] for blocks in (before, after))
        at = first_difference(old, new)
        if at == len(old) and (grows or at == len(new)):
            return None
        position = after[at].position if at < len(after) else after[-1].position + 1 if after else 0
        where = self._draft.place(section, position)
        change = Change(section, before[at] if at < len(old) else None, after[at] if at < len(new) else None)
        if section is Section.TOOLS and _is_shuffle(before, after):
            return Finding(BreakCause.TOOL_ORDER, where, change=change)
        return Finding(_CAUSES[section], where, _added_or_removed(section, old[at:], new[at:]), change)

    def _was_cached(self, edit: Finding) -> bool:
        """A change after the last mark explains no loss, though it is still likelier than the server."""
        if not (self._marks and edit.change and edit.change.before):
            return True
        return (edit.change.section, edit.change.before.position) <= self._marks[-1][:2]

    def _breakpoints(self) -> Finding | None:
        if not self._marks or (self._call.marked and not self._now.marks):
            return None
        last = self._marks[-1]
        where = self._draft.place(last.section, last.position)
        cached = self._then.depth(last)
        reach = next((depth for mark in self._now.marks if (depth := self._now.depth(mark)) >= cached), None)
        if reach is None:
            return Finding(BreakCause.BREAKPOINTS, where, "mark_removed")
        if reach - cached >= LOOK_BACK and self._call.rules.marks != "unused":
            return Finding(BreakCause.BREAKPOINTS, where, "look_back")
        return None

    def _lifetime(self) -> float:
        default = self._then.options.lifetime or self._earlier.rules.lifetime
        return min((mark.lifetime or default for mark in self._marks), default=default)

    def _thinking_was_stripped(self) -> bool:
        """Providers drop the thinking of a turn once the user speaks again, and cache the rest anew."""
        before, after = self._then.sketches(Section.MESSAGES), self._now.sketches(Section.MESSAGES)
        if self._draft.follows is not None:
            return self._earlier.usage.reasoning > 0 and any(block.traits & QUESTION for block in after)
        traits = (block.traits for block in reversed(before) if block.traits & (QUESTION | THINKING))
        return next(traits, 0) & THINKING != 0 and any(
            block.traits & QUESTION for block in after[len(before) :]
        )

    def _thinking_dropped(self) -> Finding | None:
        pairs = zip(self._then.sketches(Section.MESSAGES), self._now.sketches(Section.MESSAGES), strict=False)
        bare = (
            new for old, new in pairs if old.identity == new.identity and old.traits & ~new.traits & THINKING
        )
        return self._at_message(next(bare, None), "thinking_dropped")

    def _first_image(self) -> Finding | None:
        if not self._explicit or any(block.traits & IMAGE for block in self._then.sketches(Section.MESSAGES)):
            return None
        images = (block for block in self._now.sketches(Section.MESSAGES) if block.traits & IMAGE)
        return self._at_message(next(images, None), "first_image")

    def _at_message(self, block: Sketch | None, culprit: str) -> Finding | None:
        if block is None:
            return None
        return Finding(BreakCause.MESSAGES, self._draft.place(Section.MESSAGES, block.position), culprit)


def _is_shuffle(before: list[Sketch], after: list[Sketch]) -> bool:
    old, new = ([block.identity for block in blocks] for blocks in (before, after))
    return old != new and sorted(old) == sorted(new)


def _added_or_removed(section: Section, old: list[int], new: list[int]) -> str | None:
    """Both lists begin at the first difference."""
    noun = ("tool", "block", "message")[section]
    if not old or (old[0] in new and new[0] not in old):
        return f"{noun}_added"
    if not new or (new[0] in old and old[0] not in new):
        return f"{noun}_removed"
    return None
