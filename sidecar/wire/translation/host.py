"""A target of the client's own API, and what it may be given of a history that others helped to write.

A bare signature is the work of the route's first provider of that API. All others come in envelopes.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

from sidecar.wire.members import Changes, Fields
from sidecar.wire.translation.identifiers import PORTABLE_ID, fit_id
from sidecar.wire.translation.seals import Seal, bare_id, envelope, open_envelope
from sidecar.wire.values import Json, text


@dataclass(frozen=True, slots=True)
class Host:
    issuer: str
    is_guest: bool  # it stands in for the provider that bare signatures come from
    id_rule: re.Pattern[str] | None = None

    def claim(self, holder: Json, key: str) -> bool:
        """Tell whether the signature in `holder[key]` is this host's, and if so make it bare."""
        seal = open_envelope(holder.get(key))
        if seal is None:
            return not self.is_guest
        if seal.issuer != self.issuer or not seal.blocks:
            return False
        holder[key] = text(seal.blocks[0].get("signature"))
        return True

    def fit_id(self, holder: Json, key: str) -> None:
        if call_id := bare_id(text(holder.get(key))):
            holder[key] = fit_id(call_id, self.id_rule) if self.id_rule else call_id

    def seal(self, holder: Json, key: str) -> None:
        """Mark a signature in a guest's answer as that guest's."""
        holder[key] = envelope(Seal(self.issuer, [{"signature": text(holder.get(key))}]))

    @staticmethod
    def export_id(holder: Json, key: str) -> None:
        """Make an id in a guest's answer fit for the first provider."""
        if call_id := text(holder.get(key)):
            holder[key] = fit_id(call_id, PORTABLE_ID)


@dataclass(frozen=True, slots=True, kw_only=True)
class Signatures:
    """Where an API keeps signatures and call ids. The functions edit what they are given."""

    history: str  # the request's member that holds the conversation
    hand_over: Callable[[list[Json], Host], list[Json]]  # returns the items that stay
    signs: re.Pattern[bytes]  # found in each event that `seal_answer` would change
    seal_answer: Callable[[Json, Host], None]  # given an event, or an answer in one piece
    settings: Callable[[list[Json], Fields], Changes] = lambda items, fields: {}  # for a history that changed
