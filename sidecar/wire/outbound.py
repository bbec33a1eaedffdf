"""A request as one target needs it."""

from collections.abc import Callable

from msgspec import Struct

from sidecar.wire.reader import AnswerReader


class Outbound(Struct, kw_only=True):
    url: str  # percent-encoded, with its query
    body: bytes  # the request's own `body` object when nothing had to change
    reader: Callable[[str], AnswerReader]  # given the answer's Content-Type; a new reader each time
    headers: tuple[tuple[str, str], ...] = ()  # what the target's API needs where the client set none
    translated: bool = False  # if so, none of the client's protocol headers apply
    asks_usage: bool = False  # the sidecar added the option that makes a stream report its usage
    dropped: tuple[str, ...] = ()
    local_answer: bytes | None = None  # JSON that stands in for the provider: an estimated token count
    spare_answer: bytes | None = None  # the same, for use only if the provider turns the request down
