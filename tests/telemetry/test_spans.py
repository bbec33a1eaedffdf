import asyncio
import subprocess
import sys
import threading
from datetime import datetime

import pytest
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from sidecar.config.errors import ConfigError
from sidecar.core.api import Api, Operation
from sidecar.core.record import Outcome
from sidecar.demo.provider.script import Error, Problem
from sidecar.telemetry.log import read_records
from sidecar.telemetry.tracing import endpoint_in
from tests.harness import CHAT, prompt
from tests.programs.process import eventually
from tests.telemetry.collector import Collector
from tests.telemetry.samples import BREAK, attempt, record
from tests.telemetry.scraping import Scrape

TRACE, PARENT = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
ARRIVED_NS = round(datetime.fromisoformat(record().time).timestamp() * 1000) * 10**6


@pytest.fixture
def collector():
    with Collector() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.answering.set()
        server.shutdown()


@pytest.fixture
def export(make_telemetry, collector):
    def export(call, traceparent=None, tracestate=None, **environ):
        telemetry = make_telemetry(collector.environ | environ)
        telemetry.settled(call, traceparent, tracestate)
        telemetry.close()
        return collector.spans

    return export


def attributes(holder):
    return {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in holder.attributes}


def period_ms(span):
    return ((span.start_time_unix_nano - ARRIVED_NS) / 1e6, (span.end_time_unix_nano - ARRIVED_NS) / 1e6)


def test_a_call_follows_the_genai_conventions(export, collector):
    call = record(session="s1", stream=True, response_id="msg_1", finish_reason="end_turn", trace_id=TRACE)

    span, *children = export(call)

    assert (span.name, span.kind, span.trace_id.hex()) == ("chat claude", Span.SPAN_KIND_CLIENT, TRACE)
    assert (span.parent_span_id, span.status.code) == (b"", Status.STATUS_CODE_UNSET)
    expected = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "anthropic",
        "gen_ai.conversation.id": "s1",
        "gen_ai.request.model": "claude",
        "gen_ai.response.id": "msg_1",
        "gen_ai.response.time_to_first_chunk": 0.3,
        "gen_ai.usage.input_tokens": 162,
        "gen_ai.usage.cache_read.input_tokens": 100,
        "gen_ai.usage.cache_write.input_tokens": 50,
        "gen_ai.usage.output_tokens": 30,
        "gen_ai.usage.reasoning.output_tokens": 10,
        "server.address": "api.example",
        "server.port": 443,
        "sidecar.cost_usd": 0.25,
    }
    assert {name: attributes(span).get(name) for name in expected} == expected
    assert not any(name.startswith("gen_ai.usage") for child in children for name in attributes(child))
    assert collector.requests[0][0] == "/v1/traces"


@pytest.mark.parametrize(
    ("changes", "name", "provider"),
    [
        ({"api": Api.GEMINI, "provider": "google-vertex"}, "generate_content claude", "gcp.vertex_ai"),
        ({"operation": Operation.EMBED, "provider": "corp"}, "embeddings claude", "corp"),
    ],
)
def test_operations_and_providers_take_their_conventional_names(export, changes, name, provider):
    span = export(record(**changes))[0]
    assert (span.name, attributes(span)["gen_ai.provider.name"]) == (name, provider)


def test_children_show_each_wait_and_attempt_when_it_happened(export):
    attempts = [
        attempt(status=529, result="overloaded", start_ms=50, queue_ms=50, duration_ms=100),
        attempt(start_ms=700, queue_ms=20, duration_ms=300),
    ]

    span, *children = export(record(attempts=attempts, queue_ms=70))

    assert period_ms(span) == (0, 1000)
    assert [(child.name, period_ms(child), attributes(child).get("error.type")) for child in children] == [
        ("queue", (0, 50), None),
        ("attempt", (50, 150), "overloaded"),
        ("queue", (680, 700), None),
        ("attempt", (700, 1000), None),
    ]
    assert {(child.trace_id, child.parent_span_id) for child in children} == {(span.trace_id, span.span_id)}


def test_a_call_that_never_left_the_queue_shows_its_wait(export):
    call = record(attempts=[], queue_ms=990, outcome=Outcome.REFUSED, error="queue_timeout", usage=None)

    span, queue = export(call)

    assert (span.status.code, attributes(span)["error.type"]) == (Status.STATUS_CODE_ERROR, "queue_timeout")
    assert period_ms(queue) == (10, 1000)


def test_a_cache_break_is_an_event_without_prompt_text(export):
    span = export(record(cache_break=BREAK))[0]

    [event] = span.events
    assert (event.name, attributes(event)["where"]) == ("cache_break", "system[1]")
    assert b"private" not in span.SerializeToString()


def test_the_clients_trace_is_continued(export):
    span = export(record(), f"00-{TRACE}-{PARENT}-01", "vendor=7")[0]
    assert (span.trace_id.hex(), span.parent_span_id.hex(), span.trace_state) == (TRACE, PARENT, "vendor=7")


def test_a_trace_that_the_client_does_not_sample_is_left_out(export):
    assert export(record(), f"00-{TRACE}-{PARENT}-00") == []


@pytest.mark.parametrize("traceparent", ["nonsense", f"00-{'0' * 32}-{PARENT}-01"])
def test_a_bad_traceparent_starts_the_records_own_trace(export, traceparent):
    span = export(record(trace_id=TRACE), traceparent, "=,=")[0]
    assert (span.trace_id.hex(), span.parent_span_id) == (TRACE, b"")


def test_the_standard_variables_apply(export, collector, monkeypatch, caplog):
    monkeypatch.setenv("OTEL_SERVICE_NAME", "reviewer")
    monkeypatch.setenv("OTEL_RESOURCE_ATTRIBUTES", "k8s.namespace.name=agents")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-team=search,Bearer hunter2")

    export(record(), OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=f"http://127.0.0.1:{collector.server_port}/spans")

    [(path, headers, sent)] = collector.requests
    resource = attributes(sent.resource_spans[0].resource)
    assert (path, headers["x-team"]) == ("/spans", "search")
    assert (resource["service.name"], resource["k8s.namespace.name"]) == ("reviewer", "agents")
    assert "hunter2" not in caplog.text


@pytest.mark.parametrize(
    ("name", "value"),
    [("OTEL_SDK_DISABLED", "TRUE"), ("OTEL_TRACES_EXPORTER", "none"), ("OTEL_TRACES_SAMPLER", "always_off")],
)
def test_export_can_be_turned_off(export, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert export(record(), **{name: value}) == []


@pytest.mark.parametrize(
    ("environ", "cause"),
    [
        ({"OTEL_EXPORTER_OTLP_ENDPOINT": "localhost:4318"}, "must start with http://"),
        ({"OTEL_BSP_MAX_QUEUE_SIZE": "many"}, "OTEL_BSP_MAX_QUEUE_SIZE must be a whole number"),
    ],
)
def test_a_bad_variable_is_named(make_telemetry, collector, environ, cause):
    with pytest.raises(ConfigError, match=cause):
        make_telemetry(collector.environ | environ)


async def test_calls_that_the_collector_refuses_are_counted(make_telemetry, collector):
    collector.status = 401
    telemetry = make_telemetry(collector.environ)
    telemetry.settled(record(), None, None)

    def counted():
        assert Scrape(telemetry).total("telemetry_dropped_total", sink="spans") == 1

    await eventually(counted)


def test_a_stuck_collector_holds_up_no_call_and_what_it_misses_is_counted(make_telemetry, collector):
    collector.answering.clear()
    telemetry = make_telemetry(collector.environ | {"OTEL_BSP_MAX_QUEUE_SIZE": "10"})
    for _ in range(1000):
        telemetry.settled(record(), None, None)

    collector.answering.set()
    telemetry.close()

    dropped = Scrape(telemetry).total("telemetry_dropped_total", sink="spans")
    assert dropped >= 980
    assert dropped + len(collector.spans) / 3 == 1000


def test_naming_the_exporter_alone_means_the_standard_endpoint():
    assert endpoint_in({"OTEL_TRACES_EXPORTER": "otlp"}) == "http://localhost:4318/v1/traces"
    assert endpoint_in({"OTEL_SERVICE_NAME": "coder"}) is None


@pytest.mark.parametrize("protocol", ["grpc", "http/json"])
def test_another_protocol_is_remarked_on(export, caplog, protocol):
    assert export(record(), OTEL_EXPORTER_OTLP_PROTOCOL=protocol)
    assert f"not {protocol}" in caplog.text


def test_without_an_endpoint_no_exporter_is_imported():
    program = (
        "import sys; from sidecar.telemetry.hub import Telemetry; Telemetry({}, None, list);"
        "print([name for name in sys.modules if name.startswith(('opentelemetry', 'prometheus'))])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"


@pytest.fixture
async def sidecar(start, collector, tmp_path):
    return await start(env=collector.environ, log=str(tmp_path / "calls.jsonl"))


async def flushed_log(sidecar, tmp_path):
    await asyncio.to_thread(sidecar.telemetry.close)
    with (tmp_path / "calls.jsonl").open("rb") as log:
        return list(read_records(log))


async def test_the_log_the_metrics_and_the_spans_tell_of_the_same_call(
    sidecar, provider, collector, tmp_path
):
    provider.script(Error(Problem.OVERLOADED))
    await sidecar.post()
    await sidecar.record()

    [record] = await flushed_log(sidecar, tmp_path)
    assert await sidecar.metric("sidecar_cost_usd_total") == record.cost_usd > 0
    assert await sidecar.metric("sidecar_attempts_total") == len(record.attempts) == 2
    call, *children = collector.spans
    assert call.trace_id.hex() == record.trace_id
    assert [child.name for child in children].count("attempt") == 2
    for child in children:
        assert call.start_time_unix_nano <= child.start_time_unix_nano <= child.end_time_unix_nano
        assert child.end_time_unix_nano <= call.end_time_unix_nano


async def test_names_that_are_huge_or_not_utf8_lose_no_record(sidecar, collector, tmp_path):
    await sidecar.post(body=prompt(model="m" * 100_000))
    reader, writer = await asyncio.open_connection(*sidecar.url.removeprefix("http://").split(":"))
    body = b'{"model": "gpt-5", "messages": []}'
    writer.write(
        b"POST %b HTTP/1.1\r\nhost: localhost\r\ncontent-length: %d\r\nconnection: close\r\n"
        b"x-sidecar-agent: caf\xe9\r\nx-sidecar-session: caf\xe9\r\ntracestate: a=\xe9\r\n\r\n%b"
        % (CHAT.encode(), len(body), body)
    )
    await reader.read()
    writer.close()
    await sidecar.records(2)

    assert len(await flushed_log(sidecar, tmp_path)) == 2
    assert (tmp_path / "calls.jsonl").stat().st_size < 10_000
    assert len(collector.spans) == 6
    assert await sidecar.metric("sidecar_calls_total") == 2
