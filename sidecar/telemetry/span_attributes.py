"""A call record in the words of the OpenTelemetry GenAI conventions. What they lack is under `sidecar.`."""

from collections.abc import Mapping
from urllib.parse import urlsplit

from sidecar.core.api import Api, Operation
from sidecar.core.record import AttemptRecord, CacheBreak, CallRecord, Outcome

Value = str | bool | int | float | tuple[str, ...]
Attributes = dict[str, Value]

PROVIDER_NAMES = {
    "amazon-bedrock": "aws.bedrock",
    "azure": "azure.ai.openai",
    "azure-openai-responses": "azure.ai.openai",
    "google": "gcp.gemini",
    "google-vertex": "gcp.vertex_ai",
    "openai-codex": "openai",
    "xai": "x_ai",
}
GENERATE_NAMES = {Api.GEMINI: "generate_content"}


def operation_name(record: CallRecord) -> str:
    return "embeddings" if record.operation is Operation.EMBED else GENERATE_NAMES.get(record.api, "chat")


def of_call(record: CallRecord) -> Attributes:
    first_token = record.first_token_ms if record.stream else None
    attributes = {
        "gen_ai.operation.name": operation_name(record),
        "gen_ai.provider.name": PROVIDER_NAMES.get(record.provider, record.provider),
        "gen_ai.conversation.id": record.session,
        "gen_ai.request.model": record.model,
        "gen_ai.request.stream": record.stream,
        "gen_ai.request.max_tokens": record.max_output_tokens,
        "gen_ai.response.id": record.response_id,
        "gen_ai.response.model": record.response_model,
        "gen_ai.response.finish_reasons": (record.finish_reason,) if record.finish_reason else None,
        "gen_ai.response.time_to_first_chunk": None if first_token is None else first_token / 1000,
        "error.type": None if record.outcome is Outcome.OK else str(record.error or record.outcome),
        "http.response.status_code": record.status,
        "sidecar.call_id": record.id,
        "sidecar.requested_model": record.requested_model,
        "sidecar.agent": record.agent,
        "sidecar.owner": record.owner,
        "sidecar.priority": str(record.priority),
        "sidecar.outcome": str(record.outcome),
        "sidecar.attempts": len(record.attempts),
        "sidecar.billing": str(record.billing),
        "sidecar.cost_usd": record.cost_usd,
    }
    if usage := record.usage:
        attributes |= {
            "gen_ai.usage.input_tokens": usage.prompt,
            "gen_ai.usage.output_tokens": usage.output,
            "gen_ai.usage.cache_read.input_tokens": usage.cache_read,
            "gen_ai.usage.cache_write.input_tokens": usage.cache_write,
            "gen_ai.usage.reasoning.output_tokens": usage.reasoning,
        }
    return _known(attributes) | (_of_server(record.attempts[-1].server) if record.attempts else {})


def of_attempt(attempt: AttemptRecord, number: int) -> Attributes:
    """No `gen_ai.*` here: a backend that sums a trace would count the call's tokens twice."""
    attributes = {
        "error.type": None if attempt.result == "ok" else str(attempt.result),
        "http.response.status_code": attempt.status,
        "sidecar.attempt.number": number,
        "sidecar.attempt.provider": attempt.provider,
        "sidecar.attempt.model": attempt.model,
        "sidecar.attempt.request_id": attempt.request_id,
        "sidecar.attempt.cost_usd": attempt.cost_usd,
    }
    return _known(attributes) | _of_server(attempt.server)


def of_cache_break(cache_break: CacheBreak) -> Attributes:
    """Never the excerpt: a collector is no place for prompts."""
    attributes = {
        "cause": str(cache_break.cause),
        "where": cache_break.where,
        "tokens": cache_break.tokens,
        "cost_usd": cache_break.cost_usd,
        "culprit": cache_break.culprit,
        "fix": cache_break.fix,
    }
    return _known(attributes)


def _of_server(server: str | None) -> Attributes:
    address = urlsplit(f"//{server or ''}")
    return _known({"server.address": address.hostname, "server.port": address.port})


def _known(attributes: Mapping[str, Value | None]) -> Attributes:
    return {name: value for name, value in attributes.items() if value is not None}
