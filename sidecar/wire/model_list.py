"""The list of usable models, in the shape that the asking SDK expects."""

from collections.abc import Mapping

from sidecar.catalog.target import Target
from sidecar.wire.values import Json

Models = list[tuple[str, Target]]


def model_list(headers: Mapping[str, str], path: str, models: Models) -> Json:
    if "anthropic-version" in headers:
        return _for_anthropic(models)
    if path.startswith("/v1beta") or "x-goog-api-key" in headers:
        return _for_gemini(models)
    return _for_openai(models)


def one_model(headers: Mapping[str, str], path: str, name: str, target: Target) -> Json:
    listed = model_list(headers, path, [(name, target)])
    row: Json = (listed.get("data") or listed["models"])[0]
    return row


def _for_openai(models: Models) -> Json:
    rows = [
        {"id": name, "object": "model", "created": 0, "owned_by": target.channel.provider}
        for name, target in models
    ]
    return {"object": "list", "data": rows}


def _for_anthropic(models: Models) -> Json:
    rows = [
        {
            "type": "model",
            "id": name,
            "display_name": name,
            "created_at": "1970-01-01T00:00:00Z",
            "max_input_tokens": target.capabilities.context_window,
            "max_tokens": target.capabilities.max_output_tokens,
        }
        for name, target in models
    ]
    first, last = (models[0][0], models[-1][0]) if models else (None, None)
    return {"data": rows, "has_more": False, "first_id": first, "last_id": last}


def _for_gemini(models: Models) -> Json:
    rows = [
        {
            "name": f"models/{name}",
            "displayName": name,
            "inputTokenLimit": target.capabilities.context_window,
            "outputTokenLimit": target.capabilities.max_output_tokens,
            "supportedGenerationMethods": ["generateContent", "countTokens"],
        }
        for name, target in models
    ]
    return {"models": rows}
