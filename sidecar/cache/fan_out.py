"""When calls share a cold prefix, one writes it while the others wait: until then all would miss."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress

import msgspec
from msgspec import Struct
from xxhash import xxh3_64

from sidecar.cache.draft import Draft
from sidecar.cache.fingerprint import marks_of, parameters_of
from sidecar.catalog.target import Target
from sidecar.core.bounded import Recent
from sidecar.wire.prompt import CacheRules
from sidecar.wire.prompt_content import SECTIONS, Content, read_block
from sidecar.wire.values import UNREADABLE

MAX_PREFIXES = 8192
WORTH_WAITING = 3072  # bytes: about the shortest prefix that anyone caches
STEP_GROWTH = 1.5  # of the lengths at which an automatic cache's prefixes are compared


class Prefix(Struct, frozen=True):
    key: int
    size: int


class Claim(Struct):
    """One call's part in a fan-out."""

    prefixes: list[Prefix]  # shortest first
    lifetime: float
    leader: asyncio.Future[None] | None = None  # of the call that it waits for
    awaited: float = 0  # the share of its prompt that the leader writes for it
    written: asyncio.Future[None] | None = None  # made once another call waits for this one


class FanOut:
    def __init__(self) -> None:
        self._warm: Recent[int, float] = Recent(MAX_PREFIXES)  # until when
        self._writing: dict[int, Claim] = {}  # bounded by the calls in flight

    def join(self, draft: Draft, target: Target, rules: CacheRules, now: float) -> Claim:
        """`draft` is the request as repaired."""
        claim = Claim(_prefixes(draft, target, rules), rules.lifetime)
        warm = max(
            (prefix.size for prefix in claim.prefixes if self._warm.get(prefix.key, now) > now), default=0
        )
        cold = [prefix for prefix in claim.prefixes if prefix.size - warm >= WORTH_WAITING]
        shared = next((prefix for prefix in reversed(cold) if prefix.key in self._writing), None)
        if shared is None:
            self._writing |= {prefix.key: claim for prefix in cold}
        else:
            writer = self._writing[shared.key]
            writer.written = claim.leader = writer.written or asyncio.get_running_loop().create_future()
            claim.awaited = (shared.size - warm) / shared.size
        return claim

    def release(self, claim: Claim, now: float, *, readable: bool) -> None:
        for prefix in claim.prefixes:
            if self._writing.get(prefix.key) is claim:
                del self._writing[prefix.key]
            if readable:
                self._warm.put(prefix.key, now + claim.lifetime)
        claim.prefixes = []
        if claim.written is not None and not claim.written.done():
            claim.written.set_result(None)


def _prefixes(draft: Draft, target: Target, rules: CacheRules) -> list[Prefix]:
    """Return the prefixes that the call leaves readable: up to each mark, or of any length."""
    translated = target.api is not draft.request.endpoint.api
    at_marks = rules.marks != "unused" and (bool(marks_of(draft)) or not translated)
    scope = (target.channel.base_url, target.model, draft.follows, *parameters_of(draft).items())
    running, size, step = xxh3_64(seed=hash(scope)), 0, WORTH_WAITING
    prefixes = []
    for piece in _pieces(draft, at_marks=at_marks):
        if piece is None:
            prefixes.append(Prefix(running.intdigest(), size))
            continue
        while not at_marks and size + len(piece) >= step:
            running.update(piece[: step - size])
            piece, size, step = piece[step - size :], step, int(step * STEP_GROWTH)
            prefixes.append(Prefix(running.intdigest(), size))
        running.update(piece)
        size += len(piece)
    return [prefix for prefix in prefixes if prefix.size >= rules.minimum]  # a token is at least a byte


def _pieces(draft: Draft, *, at_marks: bool) -> Iterator[memoryview | None]:
    """Yield the prompt's bytes, and None wherever a prefix ends."""
    marked = {(mark.section, mark.position) for mark in marks_of(draft)} if at_marks else set()
    for section in SECTIONS:
        identities = draft.blocks(section).identities()
        for position, raw in enumerate(draft.prompt.blocks(section)):
            if (section, position) in marked:  # siblings may share the first parts of a message
                yield from _marked_pieces(read_block(raw, section, draft.form.message))
            elif identities[position]:
                yield memoryview(raw)
        if not at_marks:
            yield None
    if draft.options.marks_end:
        yield None


def _marked_pieces(content: Content) -> Iterator[memoryview | None]:
    marked = {parts for parts, _ in content.marks}
    for count, part in enumerate(["", *content.parts]):
        with suppress(*UNREADABLE):
            yield memoryview(msgspec.json.encode(part))
        if count in marked:
            yield None
