"""Making a client's request ready for one target."""

from functools import partial

from sidecar.catalog.target import Route, Target
from sidecar.core.api import Api, Operation
from sidecar.core.refusal import Reason, Refusal
from sidecar.wire.addressing import url_of
from sidecar.wire.bedrock.invoke import InvokeWatcher
from sidecar.wire.chat import requests as chat
from sidecar.wire.chat.events import ChatWatcher
from sidecar.wire.dialects import DIALECTS
from sidecar.wire.members import Changes
from sidecar.wire.outbound import Outbound
from sidecar.wire.overrides import override_fields
from sidecar.wire.parsing import read_request, with_fields
from sidecar.wire.reader import AnswerReader
from sidecar.wire.readers import reader_for
from sidecar.wire.request import Endpoint, Request, Variant
from sidecar.wire.watcher import Watcher


def prepare(request: Request, target: Target, *, ask_usage: bool = True, route: Route = ()) -> Outbound:
    """`ask_usage` is False once the target has refused that option. Raises `Refusal`."""
    endpoint = request.endpoint
    if target.api is not endpoint.api and endpoint.operation is not Operation.OTHER:
        return _translated(request, target)
    changes = {} if target.direct else _routing_changes(request, target)
    asks_usage = False
    if ask_usage and endpoint.api is Api.OPENAI_CHAT and endpoint.operation is Operation.GENERATE:
        option = chat.usage_option(request, target) if request.fields else {}
        changes |= option
        asks_usage = bool(option)
    return Outbound(
        url=url_of(request, target),
        body=with_fields(request, changes).body if changes else request.body,
        reader=partial(_reader, request, asks_usage),
        headers=() if target.direct else DIALECTS[target.api].headers,
        asks_usage=asks_usage,
    )


def _routing_changes(request: Request, target: Target) -> Changes:
    endpoint = request.endpoint
    changes = dict(DIALECTS[target.api].address(request, target))
    if endpoint.operation is Operation.GENERATE and endpoint.variant is None:
        changes |= override_fields(target, request.fields)
    return changes


def _translated(request: Request, target: Target) -> Outbound:
    endpoint = request.endpoint
    if endpoint.variant or endpoint.operation is Operation.EMBED:
        raise Refusal(Reason.UNTRANSLATABLE, f"This endpoint has no counterpart in the {target.api} API.")

    from sidecar.wire.translation.calls import translate  # most processes never translate

    outbound = translate(request, target)
    if outbound.local_answer is None:
        own = Endpoint(path="", api=target.api, operation=endpoint.operation)
        written = read_request(own, "", outbound.body)
        outbound.body = with_fields(written, _routing_changes(written, target)).body
        outbound.headers = tuple(dict(DIALECTS[target.api].headers + outbound.headers).items())
    return outbound


def _reader(request: Request, hides_usage: bool, content_type: str) -> AnswerReader:
    endpoint = request.endpoint
    watcher: Watcher | None = None
    if endpoint.variant is Variant.INVOKE:
        watcher = InvokeWatcher()
    elif endpoint.api is Api.OPENAI_CHAT and request.stream:
        watcher = ChatWatcher(chat.choices(request.fields), hides_usage=hides_usage)
    stream = request.stream or not request.fields  # an unreadable request may have asked for anything
    return reader_for(endpoint.api, content_type, stream=stream, watcher=watcher)
