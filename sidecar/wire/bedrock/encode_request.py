"""The canonical form, written as a Converse request."""

import mimetypes
import re
from collections.abc import Iterable, Iterator
from itertools import count

from sidecar.catalog.target import Target
from sidecar.wire.efforts import effort_word
from sidecar.wire.families import (
    is_claude,
)
from sidecar.wire.translation import claude
from sidecar.wire.translation.decoding import unknown_kind, untranslatable
from sidecar.wire.translation.fitting import drop_cache_marks, keep_cache_marks
from sidecar.wire.translation.history import (
    NO_CONTENT,
    alternating_turns,
    without_tool_use,
)
from sidecar.wire.translation.openai_style import ask_for_json
from sidecar.wire.translation.prompt import (
    CacheMark,
    Call,
    Media,
    Message,
    Part,
    Prompt,
    Result,
    Text,
    present,
)
from sidecar.wire.translation.schemas import claude_strict
from sidecar.wire.translation.seals import Seal
from sidecar.wire.values import Json

_IMAGE_FORMATS = frozenset({"png", "jpeg", "gif", "webp"})
_DOCUMENT_FORMATS = frozenset({"pdf", "doc", "docx", "xls", "xlsx"})
_MAKERS_PREFIX = re.compile(r"[a-z]\.[a-z]")


def _is_other_makers(target: Target) -> bool:
    """An id that names no maker, such as the ARN of a profile, may well be Claude's."""
    return not is_claude(target) and _MAKERS_PREFIX.search(target.model) is not None


def _takes_options(target: Target) -> bool:
    """Most makers' models reject stop sequences, and a result's status."""
    return not _is_other_makers(target) or "amazon.nova" in target.model


def max_stop_sequences(target: Target) -> int:
    return 4 if _takes_options(target) else 0


def encode_request(prompt: Prompt, target: Target) -> Json:
    ask_for_json(prompt)
    turns = alternating_turns(prompt.messages)
    if prompt.tool_choice.mode == "none":  # Converse has no way to forbid calls
        prompt.tools = []
        prompt.dropped.add("tools")
    if not prompt.tools:  # and takes no past ones without tools
        turns = without_tool_use(turns)
    prompt.messages = turns
    claude.trim_prefill(turns)
    _place_cache_marks(prompt, target)
    inference, extra = (_claude_settings if is_claude(target) else _settings)(prompt, target)
    writer = _Writer(target)
    return present(
        inferenceConfig=present(**inference, stopSequences=prompt.stop or None) or None,
        additionalModelRequestFields=extra or None,
        outputConfig=_output_config(prompt),
        toolConfig=_tool_config(prompt, target) if prompt.tools else None,
        system=list(writer.blocks(prompt.system)) or None,
        messages=[writer.message(turn) for turn in turns],
    )


def _place_cache_marks(prompt: Prompt, target: Target) -> None:
    if _is_other_makers(target):  # few take them, and those not everywhere
        drop_cache_marks(prompt)
    elif not keep_cache_marks(prompt) and claude.counts_on_caching(prompt, target):
        claude.mark_preamble(prompt)
    elif prompt.cache and not isinstance(last := prompt.messages[-1].parts[-1], Seal):
        last.cache = prompt.cache


def _claude_settings(prompt: Prompt, target: Target) -> tuple[Json, Json]:
    """Return `inferenceConfig`, and the fields that only the model knows."""
    extra = claude.thinking_fields(prompt, prompt.messages, target)
    sampling = claude.sampling_fields(prompt, target, extra)
    inference = {
        "maxTokens": claude.output_limit(prompt, target),
        "temperature": sampling.pop("temperature", None),
        "topP": sampling.pop("top_p", None),
    }
    return inference, extra | sampling


def _settings(prompt: Prompt, target: Target) -> tuple[Json, Json]:
    inference = {
        "maxTokens": prompt.max_tokens,
        **prompt.take_sampling({"temperature": "temperature", "top_p": "topP"}),
    }
    if "temperature" in prompt.sampling:
        inference["temperature"] = min(prompt.sampling["temperature"], 1)
    if not (reasoning := prompt.reasoning) or not reasoning.is_on:
        return inference, {}
    effort = effort_word(reasoning.effort, target)
    if "gpt-oss" in target.model:
        return inference, {"reasoning_effort": "low" if effort == "minimal" else effort}
    if "gpt-" in target.model:
        return inference, {"reasoning": {"effort": effort}}
    if target.capabilities.effort_values.get(reasoning.effort):
        return inference, {"reasoning_effort": effort}
    prompt.dropped.add("reasoning")
    return inference, {}


def _output_config(prompt: Prompt) -> Json | None:
    if not (output := prompt.output) or not output.schema:
        return None
    schema = {"name": output.name, "schema": bytes(claude_strict(output.schema)).decode()}
    return {"textFormat": {"type": "json_schema", "structure": {"jsonSchema": schema}}}


def _tool_config(prompt: Prompt, target: Target) -> Json:
    if not prompt.parallel_calls:
        prompt.dropped.add("parallel_tool_calls")
    prompt.relax_tools(lambda tool: target.capabilities.compat.get("supportsStrictMode"))
    tools: list[Json] = []
    for tool in prompt.tools:
        schema = claude_strict(tool.schema) if tool.strict else tool.schema
        spec = present(
            name=tool.name,
            description=tool.description or None,
            inputSchema={"json": schema},
            strict=tool.strict or None,
        )
        tools += [{"toolSpec": spec}, *_cache_point(tool.cache)]
    choice = prompt.tool_choice
    forced = {"tool": {"name": choice.name}} if choice.name else {"any": {}}
    return present(tools=tools, toolChoice=forced if choice.mode == "required" else None)


def _cache_point(mark: CacheMark | None) -> list[Json]:
    if not mark:
        return []
    return [{"cachePoint": present(type="default", ttl="1h" if mark.ttl == "1h" else None)}]


class _Writer:
    def __init__(self, target: Target) -> None:
        self._replays_thinking = target.capabilities.compat.get("supportsReasoningReplay", True)
        self._takes_status = _takes_options(target)
        self._documents = count(1)  # their names must differ, and few characters are allowed in them

    def message(self, turn: Message) -> Json:
        content = list(self.blocks(turn.parts))
        kinds = {kind for block in content for kind in block}
        if "document" in kinds and "text" not in kinds:  # a document may not come alone
            content.append({"text": "See the attached document."})
        return {"role": turn.role, "content": content}

    def blocks(self, parts: Iterable[Part]) -> Iterator[Json]:
        for part in parts:
            if type(part) is not Seal:
                yield self._block(part)
                yield from _cache_point(part.cache)
            elif self._replays_thinking:
                yield from part.blocks

    def _block(self, part: Text | Media | Call | Result) -> Json:
        if type(part) is Text:
            return {"text": part.text}
        if type(part) is Call:
            return {"toolUse": {"toolUseId": part.id, "name": part.name, "input": part.arguments}}
        if type(part) is Result:
            content = [self._block(inner) for inner in part.parts] or [{"text": part.verbatim or NO_CONTENT}]
            status = "error" if part.is_error and self._takes_status else None
            return {"toolResult": present(toolUseId=part.call_id, content=content, status=status)}
        return self._attachment(part)

    def _attachment(self, media: Media) -> Json:
        if media.url:
            raise untranslatable(media.where, "it takes nothing by URL, and the sidecar downloads nothing")
        source = {"bytes": media.data}
        if (form := media.media_type.removeprefix("image/")) in _IMAGE_FORMATS:
            return {"image": {"format": form, "source": source}}
        if (form := (mimetypes.guess_extension(media.media_type) or "")[1:]) in _DOCUMENT_FORMATS:
            return {
                "document": {"format": form, "name": f"document {next(self._documents)}", "source": source}
            }
        raise unknown_kind(media.where, media.media_type)
