from random import Random

from sidecar.core.api import Operation
from sidecar.core.failure import FailureKind
from sidecar.wire.failures import classify
from sidecar.wire.prepare import prepare
from tests.recordings import ERROR_THAT_SDKS_SKIP, ERRORS_IN_STREAMS, in_pieces, recordings
from tests.wire.support import RESPONSES, read, request_to, target_at

NOT_THE_CLIENTS_FAULT = {
    FailureKind.BAD_CREDENTIAL: """anthropic-006 bedrock-007 gemini-004 openai-chat-002 openai-chat-033
        openai-chat-079 openai-chat-110 openai-chat-162 openai-chat-199 openai-responses-030
        openai-responses-031 openai-responses-080""",
    FailureKind.CONTEXT_OVERFLOW: """anthropic-010 bedrock-010 gemini-061 openai-chat-040 openai-chat-113
        openai-chat-169 openai-chat-200 openai-responses-027""",
    FailureKind.RATE_LIMITED: "gemini-012 openai-chat-008 openai-chat-179",
}


def request_of(recording):
    url = recording.url
    return request_to(f"{url.path}?{url.query}", recording.request, method=recording.method, api=RESPONSES)


def outbound_of(recording):
    request = request_of(recording)
    origin = f"{recording.url.scheme}://{recording.url.netloc}"
    return prepare(request, target_at(request.endpoint.api, origin, direct=True), ask_usage=False)


def answered():
    return [
        r for r in recordings() if r.status == 200 and request_of(r).endpoint.operation is not Operation.OTHER
    ]


def test_every_request_goes_out_as_it_came():
    for recording in recordings():
        outbound = outbound_of(recording)
        assert (outbound.url, outbound.body) == (recording.url.geturl(), recording.request), recording.id


def test_every_answer_gives_its_bytes_usage_and_cost_wherever_it_is_cut():
    random = Random(1)
    for recording in answered():
        outbound = outbound_of(recording)
        expected = recording.answer
        if recording.id == ERROR_THAT_SDKS_SKIP:
            expected = expected.removesuffix(b"data: [DONE]\n\n")
        for pieces in ([recording.answer], *(in_pieces(recording.answer, random) for _ in range(3))):
            reader = outbound.reader(recording.headers.get("content-type", ""))
            assert read(reader, *pieces) == expected, recording.id
            metering = reader.metering()
            assert metering.usage == recording.usage, recording.id
            assert metering.reported_cost_usd == recording.billed_usd, recording.id
            assert reader.streamed == recording.stream, recording.id
            assert (reader.failure is not None) == (recording.id in ERRORS_IN_STREAMS), recording.id
            assert reader.complete == (reader.failure is None), recording.id


def test_no_answer_cut_short_passes_for_whole():
    for recording in answered():
        reader = outbound_of(recording).reader(recording.headers.get("content-type", ""))
        read(reader, recording.answer[: len(recording.answer) // 4])
        assert reader.failure.kind is FailureKind.BROKEN, recording.id


def test_every_error_is_classified():
    kinds = {name: kind for kind, names in NOT_THE_CLIENTS_FAULT.items() for name in names.split()}
    for recording in (r for r in recordings() if r.status >= 400):
        api = request_of(recording).endpoint.api
        failure = classify(api, recording.status, recording.headers, recording.answer, asks_usage=False)
        assert failure.kind is kinds.get(recording.id, FailureKind.CLIENT_ERROR), recording.id
