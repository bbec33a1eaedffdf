"""Gemini's generateContent."""

from types import MappingProxyType

from msgspec.structs import replace

from sidecar.core.usage import Usage
from sidecar.demo.provider.answer import Answer, Dialect, Event, Json, Stream, Wording, sse
from sidecar.demo.provider.script import Error, Problem

CRLFS = b"\r\n\r\n"
RPC = "type.googleapis.com/google.rpc."
OUT_OF_QUOTA = Wording(
    429, "RESOURCE_EXHAUSTED", "You exceeded your current quota, check your plan and billing."
)
WORDINGS = {
    Problem.RATE_LIMIT: OUT_OF_QUOTA,  # only the details tell these two apart
    Problem.QUOTA: OUT_OF_QUOTA,
    Problem.SERVER: Wording(500, "INTERNAL", "An internal error has occurred."),
    Problem.OVERLOADED: Wording(503, "UNAVAILABLE", "The model is overloaded."),
    Problem.OVERFLOW: Wording(400, "INVALID_ARGUMENT", "The input token count exceeds the maximum allowed."),
    Problem.BAD_KEY: Wording(400, "INVALID_ARGUMENT", "API key not valid."),
    Problem.BAD_REQUEST: Wording(400, "INVALID_ARGUMENT", "The request is not valid."),
}
DETAILS: dict[Problem, Json] = {
    Problem.RATE_LIMIT: {
        "@type": RPC + "QuotaFailure",
        "violations": [{"quotaId": "GenerateRequestsPerMinute"}],
    },
    Problem.QUOTA: {"@type": RPC + "QuotaFailure", "violations": [{"quotaId": "GenerateRequestsPerDay"}]},
    Problem.BAD_KEY: {"@type": RPC + "ErrorInfo", "reason": "API_KEY_INVALID"},
}


class Gemini(Dialect):
    wordings = MappingProxyType(WORDINGS)

    def reportable(self, usage: Usage) -> Usage:
        return replace(usage, input=usage.input + usage.cache_write, cache_write=0)

    def error_headers(self, error: Error) -> dict[str, str]:
        return {}

    def error_body(self, error: Error) -> Json:
        status, name, message = self.wording(error)
        details = [DETAILS[error.problem]] if error.problem in DETAILS else []
        if error.retry_after is not None:
            details.append({"@type": RPC + "RetryInfo", "retryDelay": f"{error.retry_after:.3f}s"})
        return {"error": {"code": status, "message": message, "status": name, "details": details}}

    def error_event(self, error: Error) -> bytes:
        return sse(self.error_body(error), end=CRLFS)

    def whole(self, answer: Answer) -> Json:
        reply = answer.reply
        parts = _parts(answer, [reply.thinking], [reply.said])
        return _response(answer, parts, answer.usage, finishReason="STOP")

    def stream(self, answer: Answer) -> Stream:
        reply, usage = answer.reply, answer.usage
        early = replace(usage, output=0, reasoning=0)
        parts = _parts(answer, answer.pieces(reply.thinking), answer.pieces(reply.said))
        output = [
            Event(sse(_response(answer, [part], early), end=CRLFS), None if index else early)
            for index, part in enumerate(parts)
        ]
        last = sse(_response(answer, [{"text": ""}], usage, finishReason="STOP"), end=CRLFS)
        late = Usage(output=usage.output, reasoning=usage.reasoning) if parts else usage
        return Stream([], output, [Event(last, late)])


def _parts(answer: Answer, thoughts: list[str], texts: list[str]) -> list[Json]:
    reply = answer.reply
    said: list[Json] = [{"text": text} for text in texts if text]
    calls: list[Json] = [
        {"functionCall": {"name": call.name, "args": call.arguments} | ({"id": call.id} if call.id else {})}
        for call in reply.tool_calls
    ]
    if reply.thinking and (signed := calls or said):
        signed[0]["thoughtSignature"] = reply.signature
    return [*({"text": thought, "thought": True} for thought in thoughts if thought), *said, *calls]


def _response(answer: Answer, parts: list[Json], usage: Usage, **ending: str) -> Json:
    counts = {
        "promptTokenCount": usage.prompt,
        "cachedContentTokenCount": usage.cache_read,
        "candidatesTokenCount": usage.output - usage.reasoning,
        "thoughtsTokenCount": usage.reasoning,
        "totalTokenCount": usage.prompt + usage.output,
    }
    return {
        "candidates": [{"content": {"parts": parts, "role": "model"}, **ending, "index": 0}],
        # As in any protobuf JSON, a zero is left out.
        "usageMetadata": {name: n for name, n in counts.items() if n},
        "modelVersion": answer.request.model,
        "responseId": answer.id(""),
    }
