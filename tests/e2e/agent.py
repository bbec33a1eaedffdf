"""An agent's loop, apart from the SDK that it calls with."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

from sidecar.core.api import Api
from sidecar.core.usage import Usage
from sidecar.demo.provider.script import ToolCall


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    schema: dict
    run: Callable[..., str]


@dataclass(frozen=True)
class Turn:
    text: str
    tool_calls: list[ToolCall]
    usage: Usage | None

    @property
    def called(self):
        return [(call.name, call.arguments) for call in self.tool_calls]


class Agent(ABC):
    api: Api
    provider: str
    model: str
    errors: tuple[type[Exception], ...]  # what the SDK raises for an error that the server sent

    def __init__(
        self,
        base_url,
        model=None,
        *,
        stream=False,
        key="sidecar",
        system=None,
        tools=(),
        headers=None,
        retries=0,
    ):
        self.model = model or self.model
        self.stream = stream
        self.system = system
        self.tools = list(tools)
        self.history = []
        self.max_tokens = 1024
        self.options = {}  # further arguments of each call, in the SDK's own words
        self.client = self._connect(base_url, key, headers or {}, retries)

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        await self.client.close()

    async def say(self, text) -> Turn:
        self.history.append(self._user(text))
        return await self.call()

    async def answer(self, turn) -> Turn:
        """Run the tools that a turn called, and send their results."""
        tools = {tool.name: tool for tool in self.tools}
        self.history += self._results(
            [(call, tools[call.name].run(**call.arguments)) for call in turn.tool_calls]
        )
        return await self.call()

    async def work(self, text, limit=8) -> list[Turn]:
        """Say something, then answer tool calls until the model makes none."""
        turns = [await self.say(text)]
        while turns[-1].tool_calls and len(turns) < limit:
            turns.append(await self.answer(turns[-1]))
        return turns

    @abstractmethod
    async def call(self) -> Turn:
        """Send the history as it is, and add the answer to it."""

    @abstractmethod
    def _connect(self, base_url, key, headers, retries): ...

    @abstractmethod
    def _results(self, results): ...

    def _user(self, text):
        return {"role": "user", "content": text}
