"""Why an answer ended."""

import re
from enum import Enum, auto


class Finish(Enum):
    STOP = auto()
    STOP_SEQUENCE = auto()
    CALLS = auto()
    LENGTH = auto()
    FILTERED = auto()


_LENGTH = (
    "length",
    "model_length",
    "max_tokens",
    "max_output_tokens",
    "model_context_window_exceeded",
    "incomplete",
)
_FILTERED = (
    *("content_filter", "content_filtered", "refusal", "guardrail_intervened", "sensitive"),
    *("safety", "recitation", "blocklist", "prohibited_content", "spii", "image_safety", "model_armor"),
    *("language", "other", "jailbreak", "escalation", "image_prohibited_content", "image_recitation"),
)
_BY_WORD = {
    **dict.fromkeys(_LENGTH, Finish.LENGTH),
    **dict.fromkeys(_FILTERED, Finish.FILTERED),
    "stop_sequence": Finish.STOP_SEQUENCE,
}
_BOTCHED = (
    *("malformed_function_call", "malformed_tool_use", "malformed_model_output", "malformed_response"),
    *("missing_thought_signature", "schema_enforcement_failed"),
)


def is_botched(word: str | None) -> bool:
    """Tell whether the provider disowns what its model wrote. Other APIs have no word for that."""
    return (word or "").lower() in _BOTCHED


def finish_of(word: str | None, otherwise: Finish) -> Finish:
    """Read any provider's finish reason. Several say "stop" after a tool call, or a refusal."""
    return _BY_WORD.get((word or "").lower(), otherwise)


class StopFinder:
    """Ends a text at the first stop sequence, for a target that cannot."""

    def __init__(self, sequences: tuple[str, ...]) -> None:
        self.found: str | None = None
        self._pattern = re.compile("|".join(map(re.escape, sequences)))
        self._overlap = max(map(len, sequences)) - 1
        self._held = ""

    def feed(self, piece: str) -> str:
        """Return the text that no stop sequence can be a part of."""
        if self.found is not None:
            return ""
        text = self._held + piece
        if match := self._pattern.search(text):
            self.found, self._held = match[0], ""
            return text[: match.start()]
        safe = max(len(text) - self._overlap, 0)
        self._held = text[safe:]
        return text[:safe]

    def flush(self) -> str:
        held, self._held = self._held, ""
        return held
