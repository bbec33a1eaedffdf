"""Bedrock, as the rest of the layer sees it."""

from sidecar.wire.bedrock import errors, requests
from sidecar.wire.bedrock.events import ConverseWatcher
from sidecar.wire.dialect import Dialect

BEDROCK = Dialect(
    endpoint=requests.endpoint,
    path=requests.path,
    output_limits=(("inferenceConfig", "maxTokens"), ("max_tokens",)),
    service_tiers=(("serviceTier", "type"),),
    address=lambda request, target: {},
    overrides=requests.overrides,
    pinned_by=requests.pinned_by,
    watcher=ConverseWatcher,
    error_body=errors.error_body,
    error_event=errors.error_event,
)
