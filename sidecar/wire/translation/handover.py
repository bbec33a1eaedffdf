"""Calls within one API, in a session that more than one provider has served."""

from collections.abc import Mapping

import msgspec
from msgspec import Raw

from sidecar.catalog.target import Route, Target
from sidecar.core.api import Api
from sidecar.core.refusal import Refusal
from sidecar.core.usage import Metering
from sidecar.wire.anthropic.signatures import ANTHROPIC
from sidecar.wire.chat.signatures import CHAT
from sidecar.wire.families import (
    is_mistral,
)
from sidecar.wire.gemini.signatures import GEMINI
from sidecar.wire.parsing import with_fields
from sidecar.wire.passthrough import PassThroughReader
from sidecar.wire.reader import AnswerReader
from sidecar.wire.request import Request
from sidecar.wire.responses.signatures import RESPONSES
from sidecar.wire.translation.host import Host, Signatures
from sidecar.wire.translation.identifiers import id_rule
from sidecar.wire.translation.seals import MARK, dump, issuer_of
from sidecar.wire.values import Json, decode, decode_object, objects

_MARK = MARK.encode()
_SIGNATURES: Mapping[Api, Signatures] = {
    Api.OPENAI_CHAT: CHAT,
    Api.OPENAI_RESPONSES: RESPONSES,
    Api.ANTHROPIC: ANTHROPIC,
    Api.GEMINI: GEMINI,
}


def is_guest(route: Route, target: Target) -> bool:
    """Tell whether `target` is a fallback for another provider of the same API."""
    for first in route:
        if first.api is target.api:
            return first.channel.provider != target.channel.provider
    return False


def hand_over(request: Request, target: Target, route: Route = ()) -> Request:
    """Take other providers' thinking out of the history. Return `request` itself if it has none."""
    guest = is_guest(route, target)
    fits_ids = guest or (len(route) > 1 and is_mistral(target))
    if not (fits_ids or _MARK in request.body) or (api := _SIGNATURES.get(target.api)) is None:
        return request
    host = Host(issuer_of(target), guest, id_rule(target) if fits_ids else None)
    before, items = (decode(request.fields.get(api.history)) for _ in range(2))
    if not items or objects(items) != items:
        return request
    kept = api.hand_over(items, host)
    if kept == before:
        return request
    history = _with_own_bytes(kept, items, before, request.fields[api.history])
    return with_fields(request, {api.history: history, **api.settings(kept, request.fields)})


def _with_own_bytes(kept: list[Json], edited: list[Json], before: list[Json], written: Raw) -> Raw:
    """Encode `kept`. An item that no edit changed stays as the client wrote it."""
    try:
        slices = msgspec.json.decode(written, type=list[Raw])
    except ValueError:  # half of a surrogate pair
        return Raw(dump(kept))
    unchanged = {id(item): own for item, was, own in zip(edited, before, slices, strict=True) if item == was}
    return Raw(msgspec.json.encode([unchanged.get(id(item)) or Raw(dump(item)) for item in kept]))


def sealing(reader: AnswerReader, target: Target) -> AnswerReader:
    """Wrap a guest's reader, so that its signatures are known for its own when they come back."""
    api = _SIGNATURES.get(target.api)
    if api is None or not isinstance(reader, PassThroughReader):
        return reader
    return _SealingReader(reader, api, Host(issuer_of(target), is_guest=True))


class _SealingReader(AnswerReader):
    def __init__(self, inner: PassThroughReader, api: Signatures, host: Host) -> None:
        self._inner = inner
        self._api = api
        self._host = host
        self.content_type = inner.content_type
        self.streamed = inner.streamed

    def feed(self, chunk: bytes) -> bytes:
        return self._sealed(self._inner.feed(chunk))

    def finish(self) -> bytes:
        return self._sealed(self._inner.finish())

    def error_event(self, error: Refusal) -> bytes:
        return self._inner.error_event(error)

    def metering(self) -> Metering:
        return self._inner.metering()

    def _sealed(self, data: bytes) -> bytes:
        inner = self._inner
        self.streamed, self.output_began, self.progress = inner.streamed, inner.output_began, inner.progress
        self.complete, self.failure = inner.complete, inner.failure
        if not self._api.signs.search(data):
            return data
        if not self.streamed:
            return self._sealed_json(data)
        for event in inner.events(data):
            if self._api.signs.search(event.data):
                data = data.replace(event.data, self._sealed_json(event.data), 1)
        return data

    def _sealed_json(self, data: bytes) -> bytes:
        event = decode_object(data)
        self._api.seal_answer(event, self._host)
        return data if event == decode_object(data) else dump(event)
