"""What OpenAI's two APIs have in common: their errors."""

from types import MappingProxyType

from sidecar.demo.provider.answer import Dialect, Json, Wording
from sidecar.demo.provider.script import Error, Problem

CREATED = 1_790_000_000
WORDINGS = {
    Problem.RATE_LIMIT: Wording(429, "rate_limit_exceeded", "Rate limit reached for requests."),
    Problem.SERVER: Wording(500, "server_error", "The server had an error."),
    Problem.OVERLOADED: Wording(503, "server_is_overloaded", "The server is overloaded."),
    Problem.QUOTA: Wording(429, "insufficient_quota", "You exceeded your current quota."),
    Problem.OVERFLOW: Wording(400, "context_length_exceeded", "The input exceeds the context window."),
    Problem.BAD_KEY: Wording(401, "invalid_api_key", "Incorrect API key provided."),
    Problem.BAD_REQUEST: Wording(400, "invalid_value", "The request is not valid."),
}
ERROR_TYPES = {
    Problem.RATE_LIMIT: "requests",
    Problem.SERVER: "server_error",
    Problem.OVERLOADED: "server_error",
    Problem.QUOTA: "insufficient_quota",
}


class OpenAI(Dialect):
    ping = b": keep-alive\n\n"
    wordings = MappingProxyType(WORDINGS)

    def error_headers(self, error: Error) -> dict[str, str]:
        headers = super().error_headers(error)
        if error.retry_after is not None:
            headers["retry-after-ms"] = str(round(error.retry_after * 1000))
        return headers

    def error_body(self, error: Error) -> Json:
        _, code, message = self.wording(error)
        kind = ERROR_TYPES.get(error.problem, "invalid_request_error")
        return {"error": {"message": message, "type": kind, "param": None, "code": code}}
