"""Judging a provider's error: what kind it is, and when to come back."""

import time
from collections.abc import Mapping
from datetime import UTC
from email.utils import parsedate_to_datetime

from sidecar.core.api import Api
from sidecar.core.failure import Failure, FailureKind
from sidecar.wire import failure_signs as signs
from sidecar.wire.complaint import Complaint, parse_complaint, read_complaint
from sidecar.wire.values import Json, number

_SHOULD_RETRY = {"true": True, "false": False}


def classify(
    api: Api, status: int, headers: Mapping[str, str], body: bytes, *, asks_usage: bool = False
) -> Failure:
    """Judge an answer that is not a 2xx. `asks_usage`: the sidecar added the usage option to the request."""
    complaint = parse_complaint(body)
    if api is Api.BEDROCK:
        complaint.codes.append(headers.get("x-amzn-errortype", "").partition(":")[0].lower())
    kind = _decisive_kind(complaint) or _kind_of_status(status)
    if kind is FailureKind.SERVER_ERROR and _kind_of_codes(complaint) is FailureKind.OVERLOADED:
        kind = FailureKind.OVERLOADED
    if asks_usage and status in (400, 422) and kind is FailureKind.CLIENT_ERROR:
        kind = FailureKind.OPTION_REJECTED if _blames_usage_option(complaint, body) else kind
    hints = [hint for hint in (retry_hint(headers), complaint.retry_after) if hint is not None]
    should_retry = _SHOULD_RETRY.get(headers.get("x-should-retry", "").strip().lower())
    return Failure(kind, f"the provider answered {status}", max(hints, default=None), should_retry)


def classify_reported(report: Json, name: str = "") -> Failure:
    """Judge an error that came inside a 2xx answer, in an event called `name`."""
    complaint = read_complaint(report)
    complaint.codes.append(name.lower())
    stated = _kind_of_status(complaint.status) if complaint.status else _kind_of_codes(complaint)
    kind = _decisive_kind(complaint) or stated or FailureKind.SERVER_ERROR
    return Failure(kind, "the provider reported an error in its answer", complaint.retry_after)


def error_message(body: bytes) -> str:
    """Return the provider's own text. It may echo the prompt, so it is for the client alone."""
    return parse_complaint(body).message or body[:1000].decode(errors="replace").strip()


def retry_hint(headers: Mapping[str, str]) -> float | None:
    """Return the seconds that the provider asks to be left alone."""
    milliseconds = number(headers.get("retry-after-ms"))
    if milliseconds:  # Azure sends 0 here beside a real `retry-after`
        return milliseconds / 1000
    value = headers.get("retry-after")
    if value is None:
        return milliseconds
    seconds = number(value)
    if seconds is None and (then := _timestamp(value)):
        return max(then - (_timestamp(headers.get("date", "")) or time.time()), 0)
    return seconds


def _timestamp(http_date: str) -> float | None:
    try:
        moment = parsedate_to_datetime(http_date)
    except (ValueError, OverflowError):
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _decisive_kind(complaint: Complaint) -> FailureKind | None:
    for code in complaint.codes:
        if code in signs.DECISIVE_CODES:
            return signs.DECISIVE_CODES[code]
        if code.endswith(signs.SPEND_LIMIT_ENDINGS):
            return FailureKind.QUOTA
    phrases = signs.DECISIVE_PHRASES.items()
    return next((kind for kind, phrase in phrases if phrase.match(complaint.message)), None)


def _kind_of_codes(complaint: Complaint) -> FailureKind | None:
    return next(filter(None, map(signs.STATUS_CODES.get, complaint.codes)), None)


def _kind_of_status(status: int) -> FailureKind:
    return signs.STATUSES.get(status, FailureKind.SERVER_ERROR if status >= 500 else FailureKind.CLIENT_ERROR)


def _blames_usage_option(complaint: Complaint, body: bytes) -> bool:
    if complaint.parameters:
        return any(map(signs.USAGE_OPTION.search, complaint.parameters))
    message = complaint.message or error_message(body)
    return bool(signs.USAGE_OPTION.search(message) or signs.UNKNOWN_FIELD.search(message))
