"""The providers' prompt caches, by their published rules.

This shares nothing with the diagnosis, so that each can check the other. A token is four characters.
"""

import json
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from xxhash import xxh3_64

from sidecar.core.api import Api
from sidecar.core.bounded import Recent
from sidecar.core.usage import Usage

Json = dict[str, Any]

TOKEN = 4
STEP = 128  # an automatic cache holds whole multiples of this many tokens
LOOK_BACK = 20  # blocks that are searched before each mark
MINUTE, HOUR = 60, 3600
CREDENTIALS = ("authorization", "x-api-key", "x-goog-api-key")
OPENAI_SETTINGS = (
    *("prompt_cache_key", "service_tier", "response_format", "text"),
    *("reasoning_effort", "reasoning", "verbosity"),
)


@dataclass
class Piece:
    text: str
    lifetime: float = 0  # of the mark that follows it
    salt: str = ""  # changes the prefix from here on, and costs no tokens


class ProviderCaches:
    """What is written can be read `write_delay` seconds later: the time until an answer starts."""

    def __init__(self, clock: Callable[[], float] = time.monotonic, write_delay: float = 0) -> None:
        self.clock = clock
        self.write_delay = write_delay
        self._entries: Recent[int, tuple[float, float]] = Recent(100_000)  # readable from, and until

    def usage_for(self, api: Api, model: str, body: Json, headers: Mapping[str, str] | None = None) -> Usage:
        """Return the prompt's token counts. Each model has its own cache for each credential."""
        scope = _text([model, [(headers or {}).get(name) for name in CREDENTIALS]])
        if api in (Api.ANTHROPIC, Api.BEDROCK):
            minimum = 4096 if "haiku-4-5" in model or "opus-4-5" in model else 1024
            return self._explicit(scope, list(_claude_pieces(body)), minimum)
        if api is Api.GEMINI:
            return self._automatic(scope, _gemini_prompt(body), 2048 if "2.5" in model else 4096, 5 * MINUTE)
        scope += _text([body.get(name) for name in OPENAI_SETTINGS])
        lifetime = 24 * HOUR if body.get("prompt_cache_retention") == "24h" else 10 * MINUTE
        return self._automatic(scope, _openai_prompt(body), 1024, lifetime)

    def evict(self) -> None:
        """Lose everything, as a provider under load may."""
        self._entries.clear()

    def _explicit(self, scope: str, pieces: list[Piece], minimum: int) -> Usage:
        keys = _prefix_keys(scope, [piece.salt + piece.text for piece in pieces])
        tokens = [length // TOKEN for length in accumulate(len(piece.text) for piece in pieces)]
        marks = [at for at, piece in enumerate(pieces) if piece.lifetime and tokens[at] >= minimum]
        searched = {at for mark in marks for at in range(max(mark - LOOK_BACK, 0), mark + 1)}
        hit = max((at for at in searched if self._readable(keys[at])), default=None)
        read = 0 if hit is None else tokens[hit]
        if hit is not None:
            self._keep(keys[hit], 5 * MINUTE)
        for mark in marks:
            self._keep(keys[mark], pieces[mark].lifetime)
        cached = tokens[marks[-1]] if marks else 0
        return Usage(input=max(tokens, default=0) - cached + 3, cache_read=read, cache_write=cached - read)

    def _automatic(self, scope: str, prompt: str, minimum: int, lifetime: float) -> Usage:
        width = STEP * TOKEN
        steps = [prompt[at - width : at] for at in range(width, len(prompt) + 1, width)]
        read = 0
        for count, key in enumerate(_prefix_keys(scope, steps), start=1):
            if count * STEP >= minimum:
                read = count * STEP if self._readable(key) else read
                self._keep(key, lifetime)
        return Usage(input=len(prompt) // TOKEN - read + 3, cache_read=read)

    def _readable(self, key: int) -> bool:
        since, until = self._entries.get(key, (0, 0))
        return since <= self.clock() < until

    def _keep(self, key: int, lifetime: float) -> None:
        now = self.clock()
        since, until = self._entries.get(key, (0, 0))
        self._entries.put(key, (since if now < until else now + self.write_delay, max(until, now + lifetime)))


def _prefix_keys(scope: str, texts: list[str]) -> list[int]:
    running = xxh3_64(scope.encode())
    keys = []
    for text in texts:
        running.update(text.encode())
        keys.append(running.intdigest())
    return keys


def _text(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))


def _blocks(content: Any) -> list[Json]:
    return [{"text": content}] if isinstance(content, str) else content or []


def _rendered(block: Json) -> str:
    """Return what the model sees: the order of a block's own keys is lost, that of the data in it is not."""
    if "text" in block:
        return _text(block["text"])
    return _text(sorted(item for item in block.items() if item[0] != "cache_control"))


def _claude_pieces(body: Json) -> Iterator[Piece]:
    """Messages and Converse differ in their names only."""
    last = None
    for salt, block in _claude_blocks(body):
        if "cachePoint" not in block:
            last = Piece(_rendered(block), salt=salt)
            yield last
        if last and (mark := block.get("cache_control") or block.get("cachePoint")):
            last.lifetime = _lifetime(mark)
    if last and (mark := body.get("cache_control")):
        last.lifetime = _lifetime(mark)


def _lifetime(mark: Json) -> float:
    return HOUR if mark.get("ttl") == "1h" else 5 * MINUTE


def _claude_blocks(body: Json) -> Iterator[tuple[str, Json]]:
    tooling = body.get("toolConfig", {})
    for tool in body.get("tools") or tooling.get("tools", []):
        yield "tool", tool
    for block in _blocks(body.get("system")):
        if not block.get("text", "").startswith("x-anthropic-billing-header"):
            yield "system", block
    messages = [(message["role"], _blocks(message["content"])) for message in body.get("messages", [])]
    settings = _text(
        [body.get(name) for name in ("tool_choice", "thinking", "additionalModelRequestFields")]
        + [tooling.get("toolChoice"), any("image" in _kinds(blocks) for _, blocks in messages)]
    )
    questions = [
        at
        for at, (role, blocks) in enumerate(messages)
        if role == "user" and not _kinds(blocks) & {"tool_result", "toolResult"}
    ]
    for at, (role, blocks) in enumerate(messages):
        for block in blocks:
            if at > max(questions, default=0) or not _kinds([block]) & {"thinking", "reasoningContent"}:
                yield settings + role, block


def _kinds(blocks: list[Json]) -> set[str]:
    return {block.get("type") or next(iter(block), "") for block in blocks}


def _openai_prompt(body: Json) -> str:
    items = body.get("messages") or body.get("input") or []
    if isinstance(items, str):
        items = [{"role": "user", "content": items}]
    questions = [at for at, item in enumerate(items) if item.get("role") == "user"]
    texts = [_text(body.get("tools")), _text(body.get("instructions"))]
    for at, item in enumerate(items):
        if item.get("type") == "reasoning" and at < max(questions, default=0):
            continue
        texts.append(_rendered({name: item[name] for name in item.keys() - {"content", "type"}}))
        texts += map(_rendered, _blocks(item.get("content")))
    return "".join(texts)


def _gemini_prompt(body: Json) -> str:
    texts = [_text(body.get("tools")), _text(body.get("toolConfig"))]
    for content in [body.get("systemInstruction") or {}, *body.get("contents", [])]:
        texts += [content.get("role", ""), *map(_rendered, content.get("parts", []))]
    return "".join(texts)
