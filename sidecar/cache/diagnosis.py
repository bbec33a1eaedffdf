"""Why a call read less than the earlier one left. The provider's usage has decided that it did."""

from sidecar.cache.blocks import Sketch
from sidecar.cache.changes import Finding
from sidecar.cache.draft import Draft
from sidecar.cache.history import Footprint
from sidecar.cache.lineage import COMPACTED
from sidecar.core.record import BreakCause
from sidecar.wire.prompt_content import IMAGE, MESSAGES, QUESTION, THINKING

LOOK_BACK = 20  # how many blocks before a mark an explicit cache searches


class Diagnosis:
    def __init__(self, earlier: Footprint, call: Footprint, draft: Draft, *, explicit: bool) -> None:
        self._earlier, self._call, self._draft = earlier, call, draft
        self._then, self._now = earlier.fingerprint, call.fingerprint
        self._marks = self._then.marks if explicit else ()
        self._explicit = explicit

    def find(self, edit: Finding | None) -> Finding | None:
        """Return the first reason in the order of the prefix, or None if the loss was to be expected.

        A retry or a branch is no break in itself: only a reason that can be named makes it one.
        """
        if self._earlier.outdated or self._is_compaction():
            return None
        found = self._destination() or (edit if edit and self._was_cached(edit) else self._breakpoints())
        if found or self._is_retry():
            return found or edit
        if self._call.sent - self._earlier.sent > self._lifetime():
            return Finding(BreakCause.TTL)
        if edit or self._earlier.continued or self._now.options.prunes or self._thinking_was_stripped():
            return edit
        return self._thinking_dropped() or self._first_image() or self._outside_the_request()

    def _is_compaction(self) -> bool:
        """A summary may stand for a single long message, and then only the usage tells it from an edit."""
        if self._draft.follows or self._call.usage.prompt >= COMPACTED * self._earlier.usage.prompt:
            return False
        before, after = self._then.sketches(MESSAGES), self._now.sketches(MESSAGES)
        return bool(before and after) and not before[0].resembles(after[0])

    def _is_retry(self) -> bool:
        return self._draft.follows is None and self._then.dialogue == self._now.dialogue

    def _destination(self) -> Finding | None:
        renamed = self._then.model != self._now.model
        where = "model" if renamed and self._draft.request.endpoint.model is None else None
        same_channel = self._call.shares_channel_with(self._earlier)
        if self._call.target.model != self._earlier.target.model and (renamed or same_channel):
            return Finding(BreakCause.MODEL, where, None if renamed else "fallback")
        return None if same_channel else Finding(BreakCause.ROUTE, where, None if renamed else "fallback")

    def _outside_the_request(self) -> Finding:
        if self._earlier.target.overrides != self._call.target.overrides:
            return Finding(BreakCause.PARAMETERS, culprit="override")
        if self._earlier.account != self._call.account:
            return Finding(BreakCause.ROUTE, culprit="credential")
        return Finding(BreakCause.SERVER)

    def _was_cached(self, edit: Finding) -> bool:
        """A change after the last mark explains no loss, though it is still likelier than the server."""
        return not self._marks or edit.was_at is None or edit.was_at <= self._marks[-1][:2]

    def _breakpoints(self) -> Finding | None:
        if not self._marks or self._earlier.continued or (self._call.marked and not self._now.marks):
            return None
        last = self._marks[-1]
        if last in self._now.marks:
            return None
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
        before, after = self._then.sketches(MESSAGES), self._now.sketches(MESSAGES)
        if self._draft.follows is not None:
            return self._earlier.usage.reasoning > 0 and any(block.traits & QUESTION for block in after)
        traits = (block.traits for block in reversed(before) if block.traits & (QUESTION | THINKING))
        was_thinking = next(traits, 0) & THINKING != 0
        return was_thinking and any(block.traits & QUESTION for block in after[len(before) :])

    def _thinking_dropped(self) -> Finding | None:
        pairs = zip(self._then.sketches(MESSAGES), self._now.sketches(MESSAGES), strict=False)
        bare = (
            new for old, new in pairs if old.identity == new.identity and old.traits & ~new.traits & THINKING
        )
        return self._at_message(next(bare, None), "thinking_dropped")

    def _first_image(self) -> Finding | None:
        if not self._explicit or any(block.traits & IMAGE for block in self._then.sketches(MESSAGES)):
            return None
        images = (block for block in self._now.sketches(MESSAGES) if block.traits & IMAGE)
        return self._at_message(next(images, None), "first_image")

    def _at_message(self, block: Sketch | None, culprit: str) -> Finding | None:
        if block is None:
            return None
        return Finding(BreakCause.MESSAGES, self._draft.place(MESSAGES, block.position), culprit)
