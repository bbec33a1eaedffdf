"""Puts the numbers into Prometheus's formats. Imported at the first scrape."""

from collections.abc import Iterable, Iterator
from itertools import accumulate

from prometheus_client import Metric, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.exposition import choose_encoder
from prometheus_client.registry import Collector

from sidecar.telemetry.families import Counter, Family, Gauge, Histogram

_process = ProcessCollector(registry=None)


def expose(families: Iterable[Family], accept: str, cumulative_labels: dict[str, str]) -> tuple[bytes, str]:
    """`cumulative_labels` go on every counter and histogram."""
    encode, content_type = choose_encoder(accept)
    return encode(_Scrape(families, cumulative_labels)), content_type


class _Scrape(Collector):
    def __init__(self, families: Iterable[Family], cumulative_labels: dict[str, str]) -> None:
        self._families = families
        self._names = tuple(cumulative_labels)
        self._values = tuple(cumulative_labels.values())

    def collect(self) -> Iterator[Metric]:
        for family in self._families:
            match family:
                case Counter():
                    yield self._counter(family)
                case Histogram():
                    yield self._histogram(family)
                case Gauge():
                    yield self._gauge(family)
        yield from _process.collect()

    def _counter(self, counter: Counter) -> Metric:
        metric = CounterMetricFamily(counter.name, counter.meaning, labels=counter.labels + self._names)
        for labels, value in counter.values.items():
            metric.add_metric(labels + self._values, value)
        return metric

    def _histogram(self, histogram: Histogram) -> Metric:
        metric = HistogramMetricFamily(
            histogram.name, histogram.meaning, labels=histogram.labels + self._names
        )
        bounds = [*(str(float(bound)) for bound in histogram.bounds), "+Inf"]
        for labels, counts in histogram.counts.items():
            buckets = list(zip(bounds, accumulate(counts), strict=True))
            metric.add_metric(labels + self._values, buckets, histogram.sums[labels])
        return metric

    def _gauge(self, gauge: Gauge) -> Metric:
        metric = GaugeMetricFamily(gauge.name, gauge.meaning, labels=gauge.labels)
        for labels, value in gauge.values.items():
            metric.add_metric(labels, value)
        return metric
