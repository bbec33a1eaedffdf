"""The prompt format of each API."""

from sidecar.core.api import Api
from sidecar.wire.anthropic.prompt import AnthropicPrompt
from sidecar.wire.bedrock.prompt import BedrockPrompt
from sidecar.wire.chat.prompt import ChatPrompt
from sidecar.wire.gemini.prompt import GeminiPrompt
from sidecar.wire.prompt import PromptFormat
from sidecar.wire.request import Request, Variant
from sidecar.wire.responses.prompt import ResponsesPrompt

FORMATS: dict[Api, PromptFormat] = {
    Api.OPENAI_CHAT: ChatPrompt(),
    Api.OPENAI_RESPONSES: ResponsesPrompt(),
    Api.ANTHROPIC: AnthropicPrompt(),
    Api.GEMINI: GeminiPrompt(),
    Api.BEDROCK: BedrockPrompt(),
}


def format_of(request: Request) -> PromptFormat | None:
    """Return None for a request that is no turn of a conversation, or that cannot be read."""
    if request.endpoint.variant is Variant.INVOKE and "anthropic_version" in request.fields:
        return FORMATS[Api.ANTHROPIC]
    return FORMATS[request.endpoint.api] if request.fields and request.endpoint.variant is None else None
