"""Reads `/metrics` back with the standard parser."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from prometheus_client.parser import text_string_to_metric_families

PROMETHEUS = (
    "application/openmetrics-text;version=1.0.0,text/plain;version=0.0.4;q=0.5",
    "Prometheus/2.42.0",
)
CURL = ("*/*", "curl/8.5.0")


def scraped(telemetry, client):
    """For tests that are not async, and for those that are."""
    with ThreadPoolExecutor() as thread:
        return thread.submit(asyncio.run, telemetry.metrics.render(*client)).result()


class Scrape:
    def __init__(self, telemetry):
        self.text = scraped(telemetry, CURL)[0].decode()
        self.samples = [s for family in text_string_to_metric_families(self.text) for s in family.samples]

    def matching(self, name, **labels):
        return [s for s in self.samples if s.name == f"sidecar_{name}" and labels.items() <= s.labels.items()]

    def total(self, name, **labels):
        """None if there is no such series."""
        found = self.matching(name, **labels)
        return sum(sample.value for sample in found) if found else None

    def values_of(self, label):
        return {sample.labels[label] for sample in self.samples if label in sample.labels}
