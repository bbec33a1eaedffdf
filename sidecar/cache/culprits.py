"""What kind of thing changed in a block, from the new text and the digests of the old."""

import re
from bisect import bisect_left

from sidecar.cache.blocks import MAX_TRACED, Sketch
from sidecar.core.record import Excerpt

CONTEXT = 40  # characters of an excerpt on each side of the difference
MAX_EXCERPT = 200

_TIMESTAMP = re.compile(
    r"\d(?:\d{3}-\d\d-\d\d|:\d\d|/\d\d?/\d\d|(?<=\b1)\d{9}(?:\d{3})?\b|(?:st|nd|rd|th)?,? 20\d\d\b)"
)
_RANDOM_ID = re.compile(r"\d(?:[A-Za-z][A-Za-z0-9]{3}|(?<=[A-Za-z0-9]{6}))")


def name_culprit(before: Sketch, after: Sketch, text: str) -> str | None:
    if before.identity == after.identity:
        return "key_order"
    text = text[:MAX_TRACED]
    if before.only_digits_differ(after):
        return (
            "timestamp" if _TIMESTAMP.search(text) else "random_id" if _RANDOM_ID.search(text) else "number"
        )
    if before.size != after.size:
        return None
    if before.byte_sum == after.byte_sum and '":' in text.partition("{")[2]:  # JSON inside a string
        return "key_order"
    if before.without_words == after.without_words != 0 and _RANDOM_ID.search(text):
        return "random_id"
    return None


def excerpt(before: str, after: str) -> Excerpt:
    start = _common_prefix(before, after)
    end = _common_prefix(before[start:][::-1], after[start:][::-1])
    first = max(start - CONTEXT, 0)
    return Excerpt(*(text[first : len(text) - end + CONTEXT][:MAX_EXCERPT] for text in (before, after)))


def _common_prefix(one: str, other: str) -> int:
    lengths = range(1, len(one) + 1)
    return bisect_left(lengths, True, key=lambda length: not other.startswith(one[:length]))
