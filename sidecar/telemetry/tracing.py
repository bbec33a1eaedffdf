"""Turns span export on when the standard OTEL_* variables ask for it. Until then nothing is imported."""

import logging
from collections.abc import Mapping
from typing import NamedTuple

from sidecar.config.errors import ConfigError
from sidecar.core.record import CallRecord
from sidecar.telemetry.outbox import Outbox

DEFAULT_ENDPOINT = "http://localhost:4318/v1/traces"
PROTOCOL = "http/protobuf"

logger = logging.getLogger(__name__)


class TracedCall(NamedTuple):
    record: CallRecord
    traceparent: str | None
    tracestate: str | None


def open_tracing(environ: Mapping[str, str]) -> Outbox[TracedCall] | None:
    settings = {name: value.strip() for name, value in environ.items() if name.startswith("OTEL_")}
    if not (endpoint := endpoint_in(settings)):
        return None
    protocol = settings.get("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL") or settings.get(
        "OTEL_EXPORTER_OTLP_PROTOCOL"
    )
    if protocol and protocol.lower() != PROTOCOL:
        logger.warning("Spans go as %s, not %s: give the collector's HTTP port.", PROTOCOL, protocol)

    from sidecar.telemetry.otlp import Exporter

    try:
        return Outbox(
            "the span export",
            Exporter(endpoint),
            capacity=_count(settings, "OTEL_BSP_MAX_QUEUE_SIZE", 2048),
            batch=_count(settings, "OTEL_BSP_MAX_EXPORT_BATCH_SIZE", 128),
            pause=_count(settings, "OTEL_BSP_SCHEDULE_DELAY", 1000) / 1000,
        )
    except (ValueError, OSError) as error:
        raise ConfigError(f"The OTEL_* variables do not configure span export: {error}") from None


def endpoint_in(settings: Mapping[str, str]) -> str | None:
    """None if export is turned off, or if nothing asks for it."""
    exporters = settings.get("OTEL_TRACES_EXPORTER", "").lower()
    if settings.get("OTEL_SDK_DISABLED", "").lower() == "true" or (exporters and "otlp" not in exporters):
        return None
    if url := settings.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"):
        return url
    if url := settings.get("OTEL_EXPORTER_OTLP_ENDPOINT"):
        return f"{url.rstrip('/')}/v1/traces"
    return DEFAULT_ENDPOINT if exporters else None


def _count(settings: Mapping[str, str], name: str, default: int) -> int:
    value = settings.get(name) or str(default)
    if not value.isdecimal():
        raise ValueError(f"{name} must be a whole number, not {value!r}.")
    return max(int(value), 1)
