"""The answers that generate nothing: embeddings, token counts and unknown paths."""

from sidecar.core.api import Api, Operation
from sidecar.core.usage import Usage
from sidecar.demo.provider.answer import Answer, Json
from sidecar.demo.provider.received import Received

VECTOR = (0.25, -0.5, 0.75)
COUNT_FIELDS = {
    Api.OPENAI_RESPONSES: "input_tokens",
    Api.ANTHROPIC: "input_tokens",
    Api.GEMINI: "totalTokens",
    Api.BEDROCK: "inputTokens",
}


def auxiliary_answer(answer: Answer) -> tuple[Json, Usage | None]:
    """The body, and the usage that it reports."""
    request, tokens = answer.request, answer.usage.prompt
    if request.operation is Operation.COUNT_TOKENS:
        return {COUNT_FIELDS[request.api]: tokens}, None
    if request.operation is Operation.OTHER:
        return {"method": request.method, "path": request.path}, None
    if request.api is Api.GEMINI:
        return _gemini_embeddings(request), None
    return _openai_embeddings(request, tokens), Usage(input=tokens)


def _gemini_embeddings(request: Received) -> Json:
    if "requests" in request.json:
        return {"embeddings": [{"values": VECTOR} for _ in request.json["requests"]]}
    return {"embedding": {"values": VECTOR}}


def _openai_embeddings(request: Received, tokens: int) -> Json:
    texts = request.json.get("input")
    count = len(texts) if isinstance(texts, list) else 1
    return {
        "object": "list",
        "data": [{"object": "embedding", "index": index, "embedding": VECTOR} for index in range(count)],
        "model": request.model,
        "usage": {"prompt_tokens": tokens, "total_tokens": tokens},
    }
