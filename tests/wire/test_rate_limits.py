from datetime import UTC, datetime

import pytest
from multidict import CIMultiDict

from sidecar.wire import rate_limits
from sidecar.wire.rate_limits import Bucket, read_rate_limits, request_id


@pytest.mark.parametrize(
    ("reset", "seconds"),
    [
        ("284ms", 0.284),
        ("8.64s", 8.64),
        ("6m0s", 360),
        ("1h2m3s", 3723),
        ("2m", 120),
        ("7", 7),
        ("soon", None),
    ],
)
def test_openai_style_buckets(reset, seconds):
    headers = CIMultiDict(
        {
            "X-RateLimit-Limit-Tokens": "100",
            "x-ratelimit-remaining-tokens": "0",
            "x-ratelimit-reset-tokens": reset,
        }
    )
    assert read_rate_limits(headers) == [Bucket("tokens", True, 100, 0, seconds)]


@pytest.mark.parametrize("reset", ["500", "0"])
def test_azures_reset_follows_from_its_period(reset):
    values = {"limit": "120", "remaining": "119", "renewalperiod": "60", "reset": reset}
    (bucket,) = read_rate_limits({f"x-ratelimit-{part}-requests": value for part, value in values.items()})
    assert bucket.reset == pytest.approx(0.5)


def test_anthropics_buckets_reset_at_a_time(monkeypatch):
    monkeypatch.setattr(rate_limits.time, "time", datetime(2026, 1, 1, tzinfo=UTC).timestamp)
    headers = {
        "anthropic-ratelimit-requests-remaining": "5",
        "anthropic-ratelimit-requests-reset": "2026-01-01T00:00:30Z",
        "anthropic-ratelimit-input-tokens-remaining": "9",
        "anthropic-ratelimit-input-tokens-reset": "2025-01-01T00:00:00Z",
    }
    assert read_rate_limits(headers) == [
        Bucket("requests", False, None, 5, 31),
        Bucket("input-tokens", True, None, 9, 0),
    ]


@pytest.mark.parametrize("remaining", ["-1", "many", "nan", ""])
def test_a_bucket_without_a_real_count_is_ignored(remaining):
    assert read_rate_limits({"x-ratelimit-remaining-requests": remaining}) == []


@pytest.mark.parametrize("name", ["X-Request-Id", "request-id", "x-amzn-RequestId"])
def test_the_request_id(name):
    assert request_id(CIMultiDict({name: "req_1"})) == "req_1"
