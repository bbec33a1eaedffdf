"""Making a client's request ready for one target."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from types import MappingProxyType

from sidecar.catalog.target import NO_OVERRIDES, Cloud, Overrides, Route, Target
from sidecar.core.api import Api, Operation
from sidecar.core.refusal import Reason, Refusal
from sidecar.wire.addressing import keeps_path, url_of
from sidecar.wire.anthropic.requests import version_takes_sampling
from sidecar.wire.bedrock.invoke import InvokeWatcher
from sidecar.wire.chat import requests as chat
from sidecar.wire.chat.events import ChatWatcher
from sidecar.wire.dialects import DIALECTS
from sidecar.wire.members import Changes
from sidecar.wire.opaque import OpaqueReader
from sidecar.wire.outbound import Outbound
from sidecar.wire.parsing import read_request, with_fields
from sidecar.wire.reader import AnswerReader
from sidecar.wire.readers import reader_for
from sidecar.wire.request import Endpoint, Request, Variant
from sidecar.wire.translation.handover import hand_over, is_guest, sealing

_NO_HEADERS: Mapping[str, str] = MappingProxyType({})


def prepare(
    request: Request,
    target: Target,
    *,
    ask_usage: bool = True,
    route: Route = (),
    headers: Mapping[str, str] = _NO_HEADERS,
) -> Outbound:
    """`ask_usage` is False once the target has refused that option; `headers` are the client's.

    Raises `Refusal`.
    """
    endpoint = request.endpoint
    if target.api is not endpoint.api and endpoint.operation is not Operation.OTHER:
        return _translated(request, target)
    if endpoint.operation is not Operation.OTHER:
        request = hand_over(request, target, route)
    as_sent = keeps_path(endpoint, target)
    changes = {} if as_sent else _routing_changes(request, target)
    dropped: tuple[str, ...] = ()
    if (
        "temperature" in changes
        and target.api is Api.ANTHROPIC
        and not version_takes_sampling(target, headers)
    ):
        del changes["temperature"]
        dropped = ("temperature",)
    asks_usage = False
    if ask_usage and endpoint.api is Api.OPENAI_CHAT and endpoint.operation is Operation.GENERATE:
        option = chat.usage_option(request, target) if request.fields else {}
        changes |= option
        asks_usage = bool(option)
    reader = _reader_factory(request, hides_usage=asks_usage)
    return Outbound(
        url=url_of(request, target),
        body=with_fields(request, changes).body if changes else request.body,
        reader=(lambda kind: sealing(reader(kind), target)) if is_guest(route, target) else reader,
        headers=() if as_sent else DIALECTS[target.api].headers(target),
        asks_usage=asks_usage,
        dropped=dropped,
    )


def _routing_changes(request: Request, target: Target) -> Changes:
    endpoint = request.endpoint
    dialect = DIALECTS[target.api]
    changes = dialect.address(request, target)
    generates = endpoint.operation is Operation.GENERATE and endpoint.variant is None
    if generates and target.overrides != NO_OVERRIDES:
        changes |= dialect.overrides(target, request.fields)
    return changes


def _translated(request: Request, target: Target) -> Outbound:
    endpoint = request.endpoint
    if endpoint.variant or endpoint.operation is Operation.EMBED:
        raise Refusal(Reason.UNTRANSLATABLE, f"This endpoint has no counterpart in the {target.api} API.")

    from sidecar.wire.translation.calls import translate  # most processes never translate

    outbound = translate(request, target)
    outbound.headers = DIALECTS[target.api].headers(target)
    wanted = target.overrides
    if outbound.body and (wanted.service_tier or wanted.verbosity or target.channel.cloud is Cloud.VERTEX):
        written = read_request(
            Endpoint(path="", api=target.api, operation=endpoint.operation), "", outbound.body
        )
        untranslated = Overrides(service_tier=wanted.service_tier, verbosity=wanted.verbosity)
        changes = _routing_changes(written, replace(target, overrides=untranslated))
        outbound.body = with_fields(written, changes).body
    return outbound


def _reader_factory(request: Request, *, hides_usage: bool) -> Callable[[str], AnswerReader]:
    """The result outlives the request's body, so it must not refer to it."""
    endpoint = request.endpoint
    if endpoint.operation is Operation.OTHER:
        return lambda content_type: OpaqueReader()
    watcher = DIALECTS[endpoint.api].watcher
    if endpoint.variant is Variant.INVOKE:
        watcher = InvokeWatcher
    elif endpoint.api is Api.OPENAI_CHAT and request.stream:
        watcher = partial(ChatWatcher, chat.choices(request.fields), hides_usage=hides_usage)
    stream = request.stream or not request.fields  # an unreadable request may have asked for anything
    return lambda content_type: reader_for(endpoint.api, content_type, stream=stream, watcher=watcher())
