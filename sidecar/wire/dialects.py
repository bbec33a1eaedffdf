"""The table through which this layer reaches each API's package."""

from sidecar.core.api import Api
from sidecar.wire.anthropic.dialect import ANTHROPIC
from sidecar.wire.bedrock.dialect import BEDROCK
from sidecar.wire.chat.dialect import CHAT
from sidecar.wire.dialect import Dialect
from sidecar.wire.gemini.dialect import GEMINI
from sidecar.wire.responses.dialect import RESPONSES

DIALECTS: dict[Api, Dialect] = {
    Api.OPENAI_CHAT: CHAT,
    Api.OPENAI_RESPONSES: RESPONSES,
    Api.ANTHROPIC: ANTHROPIC,
    Api.GEMINI: GEMINI,
    Api.BEDROCK: BEDROCK,
}
