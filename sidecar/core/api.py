"""The names of the APIs, and of what a request asks of one."""

from enum import StrEnum


class Api(StrEnum):
    OPENAI_CHAT = "openai-chat"
    OPENAI_RESPONSES = "openai-responses"
    ANTHROPIC = "anthropic"
    GEMINI = "gemini"
    BEDROCK = "bedrock"


class Operation(StrEnum):
    GENERATE = "generate"
    EMBED = "embed"
    COUNT_TOKENS = "count_tokens"
    OTHER = "other"


METERED_OPERATIONS = frozenset({Operation.GENERATE, Operation.EMBED})
