"""Envelopes that take a provider's thinking through the client and back, with no state kept here.

An envelope is base64, since Gemini's SDKs decode that field, and its first characters are `MARK`.
"""

import base64
from typing import final

import msgspec
from msgspec.structs import astuple

from sidecar.catalog.target import Target
from sidecar.wire.values import Json, raw

# Whole base64 groups survive decoding and encoding, and a long mark in capitals is quick to search for.
MARK = "SIDECARSEALEDTHINKINGONE"


@final
class Seal(msgspec.Struct, frozen=True, array_like=True):
    """Thinking in its issuer's own form, with the signature, as that issuer wants it back."""

    issuer: str
    blocks: list[Json]
    binds_call: bool = False  # the issuer wants it with the next tool call, whatever the client keeps


UNSIGNED = Seal("", [])
"""Marks thinking or a tool call as not the work of the client's own provider."""

_encode = msgspec.json.Encoder().encode
_DECODER = msgspec.json.Decoder(Seal)


def dump(value: object) -> bytes:
    """Encode what a provider sent, which may hold half of a surrogate pair."""
    try:
        return _encode(value)
    except UnicodeEncodeError:
        return bytes(raw(value))


def issuer_of(target: Target) -> str:
    return f"{target.channel.provider}/{target.api}"


def envelope(seal: Seal) -> str:
    return MARK + base64.b64encode(dump(astuple(seal))).decode()


def id_with_envelope(call_id: str, seal: Seal) -> str:
    """A Chat client is sure to send back nothing of a tool call but its id, name and arguments."""
    return call_id + MARK + base64.urlsafe_b64encode(dump(astuple(seal))).decode().rstrip("=")


def bare_id(call_id: str) -> str:
    return call_id.partition(MARK)[0]


def open_envelope(text: object) -> Seal | None:
    """Return None for a bare signature, and `UNSIGNED` for an envelope that was damaged."""
    if not isinstance(text, str) or MARK not in text:
        return None
    try:
        return _DECODER.decode(base64.urlsafe_b64decode(text.rpartition(MARK)[2] + "=="))
    except (ValueError, RecursionError):
        return UNSIGNED
