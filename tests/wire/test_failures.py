import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidecar.core.failure import FailureKind as Kind
from sidecar.wire.failures import classify, error_message, retry_hint
from sidecar.wire.values import raw
from tests.wire.support import ANTHROPIC, BEDROCK, CHAT, GEMINI, encode
from tests.wire.test_metering import anything


def error(**fields):
    return encode({"error": fields})


def quota(quota_id):
    details = [{"violations": [{"quotaId": quota_id}]}, {"retryDelay": "48.5s"}]
    return error(status="RESOURCE_EXHAUSTED", message="You exceeded your current quota", details=details)


@pytest.mark.parametrize(
    ("status", "body", "kind"),
    [
        (429, error(type="insufficient_quota"), Kind.QUOTA),
        (429, error(code="project_spend_limit_exceeded"), Kind.QUOTA),
        (
            429,
            error(type="rate_limit_error", details={"error_code": "enforced_spend_limit_reached"}),
            Kind.QUOTA,
        ),
        (400, error(message="Your credit balance is too low to access the API."), Kind.QUOTA),
        (402, b"", Kind.QUOTA),
        (429, quota("GenerateRequestsPerDayPerProject"), Kind.QUOTA),
        (429, b"[%b]" % quota("GenerateRequestsPerDayPerProject"), Kind.QUOTA),
        (429, quota("GenerateRequestsPerMinutePerProject"), Kind.RATE_LIMITED),
        (429, error(message="Slow down. Not insufficient_quota."), Kind.RATE_LIMITED),
        (500, error(code="context_length_exceeded"), Kind.CONTEXT_OVERFLOW),
        (400, error(message="prompt is too long: 3 tokens > 2 maximum"), Kind.CONTEXT_OVERFLOW),
        (400, error(message="The input token count (9) exceeds the maximum"), Kind.CONTEXT_OVERFLOW),
        (400, encode({"message": "Input is too long for requested model."}), Kind.CONTEXT_OVERFLOW),
        (400, error(message="Invalid value: 'prompt is too long'"), Kind.CLIENT_ERROR),
        (500, error(message="Failed on 'Your credit balance is too low'"), Kind.SERVER_ERROR),
        (400, error(details=[{"reason": "API_KEY_INVALID"}]), Kind.BAD_CREDENTIAL),
        (403, b"<html>", Kind.BAD_CREDENTIAL),
        (529, b"", Kind.OVERLOADED),
        (500, error(type="overloaded_error"), Kind.OVERLOADED),
        (502, error(type="invalid_request_error"), Kind.SERVER_ERROR),
        (408, b"", Kind.SERVER_ERROR),
        (409, b"", Kind.SERVER_ERROR),
        (413, b"", Kind.CLIENT_ERROR),
        (307, b"", Kind.CLIENT_ERROR),
    ],
)
def test_an_error_is_judged_by_its_fields_and_then_its_status(status, body, kind):
    assert classify(CHAT, status, {}, body).kind is kind


def test_bedrock_names_its_error_in_a_header():
    headers = {"x-amzn-errortype": "ServiceQuotaExceededException:http://internal.amazon.com/"}
    assert classify(BEDROCK, 400, headers, b'{"message": "no"}').kind is Kind.QUOTA


@pytest.mark.parametrize(
    ("body", "rejected"),
    [
        (error(message="Unknown parameter.", param="stream_options"), True),
        (error(message="Unrecognized request argument supplied: stream_options"), True),
        (
            encode({"message": {"detail": [{"loc": ["body", "stream_options"], "msg": "Not permitted"}]}}),
            True,
        ),
        (error(message="Extra inputs are not permitted"), True),
        (b"include_usage is not supported", True),
        (error(message="Unknown parameter: 'foo'.", param="foo"), False),
        (encode({"detail": [{"loc": ["body", "model"], "input": {"stream_options": {}}}]}), False),
        (error(message="temperature is out of range"), False),
    ],
)
def test_the_usage_option_is_blamed_only_when_the_error_points_at_it(body, rejected):
    assert (classify(CHAT, 400, {}, body, asks_usage=True).kind is Kind.OPTION_REJECTED) == rejected
    assert classify(CHAT, 400, {}, body).kind is Kind.CLIENT_ERROR


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({}, None),
        ({"retry-after": "0"}, 0),
        ({"retry-after": "1.5"}, 1.5),
        ({"retry-after-ms": "1500", "retry-after": "2"}, 1.5),
        ({"retry-after-ms": "0", "retry-after": "1"}, 1),
        ({"retry-after": "Mon, 04 Jan 2021 10:00:30 GMT", "date": "Mon, 04 Jan 2021 10:00:00 GMT"}, 30),
        ({"retry-after": "Mon, 04 Jan 2021 10:00:30 GMT"}, 0),
        *(({"retry-after": nonsense}, None) for nonsense in ("soon", "-1", "nan", "inf", "")),
    ],
)
def test_retry_hints(headers, seconds):
    assert retry_hint(headers) == seconds


def test_hints_in_the_body_and_the_headers_reach_the_failure():
    assert classify(GEMINI, 429, {"retry-after": "2"}, quota("PerMinute")).retry_after == 48.5
    assert classify(ANTHROPIC, 500, {"x-should-retry": "false"}, b"").should_retry is False


def test_the_providers_text_is_kept_out_of_the_failure():
    body = error(message="Incorrect API key provided: sk-secret")
    assert "sk-secret" in error_message(body)
    assert "sk-secret" not in repr(classify(CHAT, 401, {}, body))


@given(st.binary(max_size=30) | anything.map(lambda value: bytes(raw({"error": value}))))
def test_any_body_leaves_the_status_to_decide(body):
    assert classify(CHAT, 529, {}, body, asks_usage=True).kind is Kind.OVERLOADED
