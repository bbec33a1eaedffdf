"""Gemini, as the rest of the layer sees it."""

from sidecar.wire.dialect import Dialect
from sidecar.wire.gemini import errors, paths, requests
from sidecar.wire.gemini.events import GeminiWatcher

GEMINI = Dialect(
    endpoint=paths.endpoint,
    path=paths.path,
    version="/v1beta",
    stream_query="alt=sse",
    output_limits=(("generationConfig", "maxOutputTokens"), ("generation_config", "max_output_tokens")),
    service_tiers=(("serviceTier",), ("service_tier",)),
    address=paths.address,
    overrides=requests.overrides,
    pinned_by=requests.pinned_by,
    watcher=GeminiWatcher,
    streams_arrays=True,
    error_body=errors.error_body,
    error_event=errors.error_event,
)
