"""What is known of the clients: who they say they are, and how long they wait."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from sidecar.core.caller import Caller, Priority
from sidecar.core.names import bounded_name
from sidecar.core.refusal import Reason, Refusal


@dataclass(frozen=True, slots=True)
class _Kind:
    name: str
    mark: str  # in its User-Agent, in lower case
    patience: float | None = None
    tolerates_processing: bool = False
    kept_alive_by_processing: bool = False


# Agents come first, as their User-Agent can also name the SDK that they are built on.
_KINDS = (
    _Kind("claude-code", "claude-cli/", tolerates_processing=True),
    _Kind("codex", "codex", tolerates_processing=True),
    _Kind("gemini-cli", "geminicli", 60, tolerates_processing=True, kept_alive_by_processing=True),
    _Kind("opencode", "opencode", 300, tolerates_processing=True),
    _Kind("pydantic-ai", "pydantic-ai"),
    _Kind("openai-agents", "agents/"),
    _Kind("anthropic-sdk", "anthropic", 600),
    _Kind("openai-sdk", "openai", 600),
    _Kind("google-genai", "google-genai"),
    _Kind("botocore", "botocore", 60),
)
_UNKNOWN = _Kind("unknown", "")
_TIMEOUT_HEADERS = ("x-stainless-read-timeout", "x-stainless-timeout", "x-server-timeout")


def identify(headers: Mapping[str, str], default_agent: str | None) -> Caller:
    kind = _kind_of(headers.get("user-agent", "")[:256])
    native_session, native_owner = _native_names(headers)
    session = headers.get("x-sidecar-session") or native_session
    owner = headers.get("x-sidecar-owner") or native_owner or session
    return Caller(
        agent=bounded_name(headers.get("x-sidecar-agent") or default_agent or kind.name),
        priority=_priority(headers),
        session=bounded_name(session) if session else None,
        owner=bounded_name(owner) if owner else None,
        patience=_declared_timeout(headers) or kind.patience,
        tolerates_processing=kind.tolerates_processing,
        kept_alive_by_processing=kind.kept_alive_by_processing,
    )


@lru_cache(maxsize=64)
def _kind_of(user_agent: str) -> _Kind:
    return next((kind for kind in _KINDS if kind.mark in user_agent.lower()), _UNKNOWN)


def _native_names(headers: Mapping[str, str]) -> tuple[str | None, str | None]:
    """The session and the owner, as Claude Code, Codex and OpenCode name them."""
    if root := headers.get("x-claude-code-session-id"):
        sub_agent = headers.get("x-claude-code-agent-id")
        return f"{root}/{sub_agent}" if sub_agent else root, root
    if session := headers.get("thread-id") or headers.get("session-id"):
        return session, headers.get("session-id")
    return headers.get("x-session-id"), headers.get("x-parent-session-id")


def _priority(headers: Mapping[str, str]) -> Priority:
    if name := headers.get("x-sidecar-priority"):
        try:
            return Priority(name.lower())
        except ValueError:
            raise Refusal(
                Reason.BAD_REQUEST, f"x-sidecar-priority must be one of {', '.join(Priority)}."
            ) from None
    is_side_call = headers.get("x-claude-code-request-class") == "auxiliary"
    return Priority.BACKGROUND if is_side_call else Priority.FOREGROUND


def _declared_timeout(headers: Mapping[str, str]) -> float | None:
    for name in _TIMEOUT_HEADERS:
        if value := headers.get(name):
            try:
                seconds = float(value)
            except ValueError:  # such as NOT_GIVEN
                continue
            if 0 < seconds < math.inf:
                return seconds
    return None
