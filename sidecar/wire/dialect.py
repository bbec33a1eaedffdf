"""What the rest of this layer needs to know of an API."""

from collections.abc import Callable
from dataclasses import dataclass

from sidecar.catalog.target import Target
from sidecar.core.api import Operation
from sidecar.core.refusal import Refusal
from sidecar.wire.members import Changes, Fields
from sidecar.wire.request import Endpoint, Request, Variant
from sidecar.wire.values import Json
from sidecar.wire.watcher import Watcher


@dataclass(frozen=True, slots=True, kw_only=True)
class Dialect:
    # Paths
    endpoint: Callable[[str], Endpoint | None]  # None if the path is not this API's
    path: Callable[[Target, Operation, Variant | None, bool], str]  # the last: whether to stream
    version: str = ""  # the path segment that the API needs, and that its base URLs leave out
    stream_query: str = ""
    headers: Callable[[Target], tuple[tuple[str, str], ...]] = lambda target: ()

    # Requests
    output_limits: tuple[tuple[str, ...], ...]  # where a request may state its limit, best first
    service_tiers: tuple[tuple[str, ...], ...] = (("service_tier",),)
    address: Callable[[Request, Target], Changes]  # makes the body name the target
    overrides: Callable[[Target, Fields], Changes]
    pinned_by: Callable[[Fields], str | None]
    changes_state: Callable[[Fields], bool] = lambda fields: False

    # Answers
    watcher: Callable[[], Watcher]
    streams_arrays: bool = False
    error_body: Callable[[int, str, str], Json]  # given a status, a reason and a message
    error_event: Callable[[Refusal], bytes]
