"""What all request decoders share."""

import base64
import mimetypes
import re
from collections.abc import Callable, Collection, Iterable
from itertools import islice
from typing import Annotated, TypeVar
from urllib.parse import unquote_to_bytes

import msgspec
from msgspec import Meta, Raw

from sidecar.core.refusal import Reason, Refusal
from sidecar.wire.translation.prompt import CacheMark, Media, Result, Text, Tool, ToolKind

T = TypeVar("T")
TokenLimit = Annotated[int, Meta(ge=1, le=2**31)]
Setting = Annotated[float, Meta(ge=0)]

ABSENT = Raw(b"null")
FREEFORM_FIELD = "input"

_MAX_UNKNOWN_FIELDS = 32
_MAX_QUOTED = 64
_PLAIN_TEXT = re.compile(rb'"(?: |\\[nrt])*+[!#-\[\]-~]')  # a string that is surely not blank
_NO_ARGUMENTS = Raw(b"{}")
_TEXT_TYPES = ("text/", "application/json", "application/xml")
_FROM_URL_SAFE = str.maketrans("-_", "+/")
_FREEFORM_SCHEMA = Raw(
    b'{"type":"object","properties":{"input":{"type":"string"}},'
    b'"required":["input"],"additionalProperties":false}'
)


def untranslatable(where: str, what: str) -> Refusal:
    return Refusal(Reason.UNTRANSLATABLE, f"`{where}` cannot be carried to this model's API: {what}.")


def server_state(where: str) -> Refusal:
    return untranslatable(where, "it refers to state that another provider holds")


def hosted_tool(where: str, kind: str) -> Refusal:
    return untranslatable(where, f"{quoted(kind)} is a tool that only its own provider knows")


def unknown_kind(where: str, kind: str | None) -> Refusal:
    return untranslatable(where, f"it has nothing like {quoted(kind or '')}")


def malformed(where: str, what: str) -> Refusal:
    return Refusal(Reason.BAD_REQUEST, f"`{where}` {what}.")


def quoted(text: str) -> str:
    return repr(text[:_MAX_QUOTED])


def refuse_options(**asked: object) -> None:
    """Refuse the first of these fields that is in use."""
    for name, value in asked.items():
        if value:
            raise untranslatable(name, "the answer would not be what it asks for")


def unread_fields(given: Iterable[str], read: Collection[str], prefix: str = "") -> set[str]:
    unread = (prefix + name[:_MAX_QUOTED] for name in given if name not in read)
    return set(islice(unread, _MAX_UNKNOWN_FIELDS))


def json_object(raw: Raw, where: str) -> Raw | None:
    """Return an object from the request, on one line, or None if it was left out."""
    compact = msgspec.json.format(raw, indent=-1)
    if compact == b"null":
        return None
    if not compact.startswith(b"{"):
        raise malformed(where, "must be an object")
    return Raw(compact)


def call_arguments(text: str | Raw) -> Raw:
    """Return a JSON object for whatever a model wrote: a call that was cut short stays in the history."""
    written = text.encode() if isinstance(text, str) else bytes(text)
    try:
        compact = msgspec.json.format(written, indent=-1)
    except (msgspec.DecodeError, RecursionError):
        compact = b""
    if compact.startswith(b"{"):
        return Raw(compact)
    return _NO_ARGUMENTS if written.strip() in (b"", b"null") else freeform_arguments(written.decode())


def tool_result(
    call_id: str, written: Raw, where: str, read: Callable[[Raw, str], list[Text | Media]]
) -> Result:
    """`read` is asked for the parts of all but a plain text. A mark on one of them is the result's."""
    if _PLAIN_TEXT.match(written):
        return Result(call_id, [], written)
    result = Result(call_id, read(written, where))
    for part in result.parts:
        result.cache, part.cache = part.cache or result.cache, None
    return result


def decoded(written: Raw, decoder: msgspec.json.Decoder[T], where: str) -> T:
    try:
        return decoder.decode(written)
    except msgspec.ValidationError as error:
        raise malformed(where, f"is not valid: {error}") from None


def freeform_arguments(text: str) -> Raw:
    return Raw(msgspec.json.encode({FREEFORM_FIELD: text}))


def freeform_tool(name: str, description: str | None, grammar: str | None) -> Tool:
    """Offer a tool that takes text as a function of one string."""
    notes = [description, f"Put the tool's whole raw input in `{FREEFORM_FIELD}`."]
    if grammar:
        notes.append(f"It must match this grammar:\n{grammar}")
    return Tool(name, "\n\n".join(filter(None, notes)), _FREEFORM_SCHEMA, kind=ToolKind.FREEFORM)


def inline_media(
    where: str, media_type: str, data: str, filename: str = "", cache: CacheMark | None = None
) -> Text | Media:
    """A text file becomes text, which every model can read."""
    if "-" in data or "_" in data:  # Google's SDKs use the alphabet for URLs
        data = data.translate(_FROM_URL_SAFE)
    media_type = media_type.lower().replace("image/jpg", "image/jpeg")
    if not media_type.startswith(_TEXT_TYPES):
        return Media(where, media_type, data, filename=filename, cache=cache)
    try:
        return document(base64.b64decode(data + "==").decode(errors="replace"), filename, cache)
    except ValueError:
        raise malformed(where, "is not base64") from None


def document(text: str, title: str | None, cache: CacheMark | None = None) -> Text:
    return Text(f"{title}:\n{text}" if title else text, cache=cache)


def media_at(
    where: str, address: str, usual_type: str, filename: str = "", detail: str | None = None
) -> Text | Media:
    """Read a `data:` URL, a web address or bare base64. `usual_type` applies where none tells the type."""
    if address[:5].lower() == "data:":
        header, _, data = address[5:].partition(",")
        if not header.endswith(";base64"):
            data = base64.b64encode(unquote_to_bytes(data)).decode()
        part = inline_media(where, header.partition(";")[0] or usual_type, data, filename)
    elif address[:8].lower().startswith(("http://", "https://")):
        media_type = _type_by_name(address.partition("?")[0], usual_type)
        part = Media(where, media_type, url=address, filename=filename)
    elif ":" in address:
        raise server_state(where)
    elif address:
        part = inline_media(where, _type_by_name(filename, usual_type), address, filename)
    else:
        raise malformed(where, "has neither data nor a URL")
    if isinstance(part, Media):
        part.detail = detail
    return part


def _type_by_name(name: str, usual_type: str) -> str:
    guess = mimetypes.types_map.get("." + name.rpartition(".")[2].lower(), usual_type)
    return guess if guess.startswith("image/") == usual_type.startswith("image/") else usual_type
