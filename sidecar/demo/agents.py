"""Simulated agents. Each sends a growing conversation in its provider's own API, as a real one would."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import aiohttp

from sidecar.core.caller import Priority

Json = dict[str, Any]

TURNS_PER_TASK = 40
INSTRUCTION_WORDS = 9000
WORDS = (
    *("read", "the", "failing", "test", "then", "change", "one", "function", "and", "run", "it", "again"),
    *("keep", "each", "commit", "small", "explain", "why", "check", "every", "caller", "before", "review"),
)


def prose(words: int, seed: str) -> str:
    return " ".join(random.Random(seed).choices(WORDS, k=words))


def now() -> str:
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"


STARTED = now()


@dataclass
class Agent:
    name: str
    model: str
    speak: "Callable[[Agent], tuple[str, Json]]"  # gives the path and the body of its next call
    priority: Priority = Priority.FOREGROUND
    owner: str | None = None
    task: int = 1
    turns_left: int = TURNS_PER_TASK
    time: str = STARTED  # as its system prompt tells it
    watches_the_clock: bool = False
    history: list[str] = field(default_factory=list)  # the user's and the model's turns, alternating

    @property
    def session(self) -> str:
        return f"{self.name}-{self.task}"

    @property
    def system(self) -> list[str]:
        return [f"The time is {self.time}.", prose(INSTRUCTION_WORDS, self.name)]

    def messages(self, model_role: str = "assistant") -> list[tuple[str, str]]:
        return [(model_role if number % 2 else "user", text) for number, text in enumerate(self.history)]

    async def take_turn(self, http: aiohttp.ClientSession) -> None:
        if not self.turns_left:
            self.task, self.turns_left, self.history = self.task + 1, TURNS_PER_TASK, []
        self.turns_left -= 1
        if self.watches_the_clock:
            self.time = now()
        turn = f"{self.session}, step {len(self.history) // 2 + 1}"
        self.history.append(f"{turn}: {prose(900, turn)}")
        path, body = self.speak(self)
        async with http.post(path, json=body, headers=self._headers()) as answer:
            await answer.read()
        self.history.append(prose(200, f"answer to {turn}"))

    def _headers(self) -> dict[str, str]:
        return {
            "x-sidecar-agent": self.name,
            "x-sidecar-session": self.session,
            "x-sidecar-owner": self.owner or self.session,
            "x-sidecar-priority": self.priority,
        }


def anthropic(agent: Agent) -> tuple[str, Json]:
    return "/anthropic/v1/messages", {
        "model": agent.model,
        "max_tokens": 4096,
        "stream": True,
        "cache_control": {"type": "ephemeral"},
        "system": [{"type": "text", "text": text} for text in agent.system],
        "messages": [{"role": role, "content": text} for role, text in agent.messages()],
    }


def openai_responses(agent: Agent) -> tuple[str, Json]:
    return "/openai/v1/responses", {
        "model": agent.model,
        "stream": True,
        "instructions": "\n".join(agent.system),
        "input": [{"role": role, "content": text} for role, text in agent.messages()],
    }


def openai_chat(agent: Agent) -> tuple[str, Json]:
    messages = [("system", "\n".join(agent.system)), *agent.messages()]
    return "/openai/v1/chat/completions", {
        "model": agent.model,
        "stream": True,
        "messages": [{"role": role, "content": text} for role, text in messages],
    }


def gemini(agent: Agent) -> tuple[str, Json]:
    return f"/google/v1beta/models/{agent.model}:streamGenerateContent?alt=sse", {
        "systemInstruction": {"parts": [{"text": text} for text in agent.system]},
        "contents": [{"role": role, "parts": [{"text": text}]} for role, text in agent.messages("model")],
    }
