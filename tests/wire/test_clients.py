import pytest

from sidecar.wire.clients import identify


@pytest.mark.parametrize(
    ("headers", "session", "owner"),
    [
        ({}, None, None),
        ({"x-claude-code-session-id": "s"}, "s", "s"),
        ({"x-claude-code-session-id": "s", "x-claude-code-agent-id": "a"}, "s/a", "s"),
        ({"thread-id": "t", "session-id": "s"}, "t", "s"),
        ({"x-session-id": "s"}, "s", "s"),
        ({"x-session-id": "s", "x-parent-session-id": "p"}, "s", "p"),
        ({"thread-id": "t", "x-sidecar-session": "s", "x-sidecar-owner": "o"}, "s", "o"),
    ],
)
def test_session_and_owner(headers, session, owner):
    caller = identify(headers, None)
    assert (caller.session, caller.owner) == (session, owner)


@pytest.mark.parametrize(
    ("headers", "agent", "patience"),
    [
        (
            {"user-agent": "claude-cli/2.1.0 (external, cli)", "x-stainless-timeout": "900"},
            "claude-code",
            900,
        ),
        ({"user-agent": "GeminiCLI/0.72.0 (linux; x64)"}, "gemini-cli", 60),
        ({"user-agent": "opencode/1.19 ai-sdk/anthropic"}, "opencode", 300),
        (
            {"user-agent": "AsyncOpenAI/Python 3.77", "x-stainless-read-timeout": "NOT_GIVEN"},
            "openai-sdk",
            600,
        ),
        ({"user-agent": "curl/8", "x-stainless-timeout": "nan"}, "unknown", None),
        ({"user-agent": "codex_exec/0.177", "x-sidecar-agent": "nightly"}, "nightly", None),
    ],
)
def test_the_kind_of_client_and_how_long_it_waits(headers, agent, patience):
    caller = identify(headers, None)
    assert (caller.agent, caller.patience) == (agent, patience)


def test_our_priority_header_outranks_the_agents_hint():
    hint = {"x-claude-code-request-class": "auxiliary"}
    assert identify(hint, None).priority == "background"
    assert identify({**hint, "x-sidecar-priority": "Foreground"}, None).priority == "foreground"


def test_long_names_are_cut_and_stay_distinct():
    first, second = (identify({"x-session-id": "s" * 5000 + end}, None).session for end in "ab")
    assert (len(first), first != second) == (200, True)
