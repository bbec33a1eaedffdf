"""The last thing that a client gets: the provider's answer, or the sidecar's own error."""

from functools import lru_cache
from urllib.parse import quote

from multidict import CIMultiDict

from sidecar.core.api import Api
from sidecar.core.failure import FailureKind
from sidecar.core.refusal import Reason, Refusal
from sidecar.pipeline.call import Answer, Attempt, Call
from sidecar.policy.recovery import Setback
from sidecar.wire.errors import error_body

SHORTEST_SECRET = 8  # local servers take keys such as "none", which are also plain words

_REASONS = {
    FailureKind.TIMEOUT: Reason.UPSTREAM_TIMEOUT,
    FailureKind.UNREACHABLE: Reason.UPSTREAM_UNREACHABLE,
    FailureKind.BAD_CERTIFICATE: Reason.UPSTREAM_UNREACHABLE,
}


def error_of(setback: Setback) -> Refusal:
    if isinstance(setback, Refusal):
        return setback
    reason = _REASONS.get(setback.kind, Reason.UPSTREAM_BROKEN)
    return Refusal(reason, setback.message or f"The provider's answer broke off ({setback.kind}).")


def error_response(api: Api, error: Refusal) -> tuple[int, CIMultiDict[str], bytes]:
    headers = CIMultiDict({"content-type": "application/json", "x-sidecar-error": error.reason.value})
    if error.retry_after is not None:
        headers["retry-after"] = str(error.retry_after)
    return (
        error.reason.status,
        headers,
        error_body(api, error.reason.status, error.reason.value, error.message),
    )


def without_secret(error: bytes, attempt: Attempt) -> bytes:
    """Some providers quote the key that they refuse, and the agent must not learn the sidecar's."""
    secret = attempt.secret or ""
    return error.replace(secret.encode(), b"[redacted]") if len(secret) >= SHORTEST_SECRET else error


def answer_headers(call: Call, answer: Answer) -> CIMultiDict[str]:
    candidate = answer.attempt.candidate
    answer.headers["x-sidecar-route"] = _route(candidate.provider, candidate.target.model and candidate.model)
    return _stamped(call, answer.headers)


async def deliver(call: Call, setback: Setback | None) -> None:
    client, answer = call.client, call.answer
    if call.local_answer is not None:
        await client.send(
            200, _stamped(call, CIMultiDict({"content-type": "application/json"})), call.local_answer
        )
    elif answer is None:
        assert setback is not None
        status, headers, body = error_response(call.request.endpoint.api, error_of(setback))
        await client.send(status, _stamped(call, headers), body)
    elif call.committed and setback is not None:
        await _break_off(call, answer, error_of(setback))
    elif client.response is None:
        await client.send(answer.status, answer_headers(call, answer), answer.body)
    else:
        await client.end(answer.body)


async def _break_off(call: Call, answer: Answer, error: Refusal) -> None:
    client, reader = call.client, answer.attempt.reader
    if client.response is None:
        await client.begin(answer.status, answer_headers(call, answer))
    if call.metered and reader is not None:
        await client.end(answer.body + reader.error_event(error))
    else:
        client.write(answer.body)
        client.cut()


@lru_cache(maxsize=256)
def _route(provider: str, model: str) -> str:
    return quote(f"{provider}/{model}" if model else provider, safe="/:@+=,")


def _stamped(call: Call, headers: CIMultiDict[str]) -> CIMultiDict[str]:
    headers["x-sidecar-call-id"] = call.id
    headers["x-sidecar-attempts"] = str(len(call.attempts))
    if call.retries_spent:
        headers["x-should-retry"] = "false"
    return headers
