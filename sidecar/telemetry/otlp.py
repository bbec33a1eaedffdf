"""Sends calls to an OTLP collector as spans. Runs on the outbox's thread."""

import logging

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import SERVICE_NAME, SERVICE_VERSION, OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SpanExportResult

from sidecar.telemetry.metrics import package_version
from sidecar.telemetry.outbox import Undelivered
from sidecar.telemetry.spans import SpanBuilder
from sidecar.telemetry.tracing import TracedCall


class Exporter:
    """The SDK reads the headers, certificates, sampler and resource from the process's own environment."""

    def __init__(self, endpoint: str) -> None:
        if not endpoint.lower().startswith(("http://", "https://")):
            raise ValueError("the endpoint must start with http:// or https://.")
        # Its warnings come with every retry, and quote a malformed header, key and all.
        logging.getLogger("opentelemetry").setLevel(logging.ERROR)
        defaults = Resource.create({SERVICE_NAME: "sidecar", SERVICE_VERSION: package_version()})
        sampler = TracerProvider(resource=defaults, shutdown_on_exit=False).sampler
        self._builder = SpanBuilder(defaults.merge(OTELResourceDetector().detect()), sampler)
        self._exporter = OTLPSpanExporter(endpoint)

    def deliver(self, calls: list[TracedCall]) -> None:
        sampled = [spans for call in calls if (spans := self._builder.spans(call))]
        batch = [span for spans in sampled for span in spans]
        if batch and self._exporter.export(batch) is not SpanExportResult.SUCCESS:
            raise Undelivered("the collector did not take them", len(sampled))

    def close(self) -> None:
        self._exporter.shutdown()  # type: ignore[no-untyped-call]
