"""The edits with which repairs change a request. Blocks that they do not touch keep their bytes."""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
from msgspec import Raw

from sidecar.wire.members import Fields
from sidecar.wire.parsing import with_fields
from sidecar.wire.prompt import Path, PromptFormat, SplitPrompt, items_of, members
from sidecar.wire.prompt_content import TOOLS, Section
from sidecar.wire.request import Request
from sidecar.wire.values import UNREADABLE

Edits = dict[Path, dict[int, list[Raw]]]
"""For the list at each path: what replaces the item at each index."""


def with_tools_moved(request: Request, prompt: SplitPrompt, sources: Mapping[int, int]) -> Request:
    """Give each place among the tools the tool from `sources[place]`. Marks stay where they were."""
    tools = prompt.blocks(TOOLS)
    moved = {place: [_with_mark_of(tools[source], tools[place])] for place, source in sources.items()}
    return _with_blocks(request, prompt, {TOOLS: moved})


def with_marks(
    request: Request, form: PromptFormat, prompt: SplitPrompt, places: Iterable[tuple[Section, int]]
) -> Request:
    """Put a mark after each of these blocks that can take one."""
    changes: dict[Section, dict[int, list[Raw]]] = {}
    for section, index in places:
        try:
            if marked := form.marked(msgspec.json.decode(prompt.block(section, index)), section):
                changes.setdefault(section, {})[index] = list(map(_raw, marked))
        except UNREADABLE:
            continue
    return _with_blocks(request, prompt, changes)


def with_key(request: Request, form: PromptFormat, key: str) -> Request:
    """Name the cache, unless the client has."""
    if form.key_field is None or bytes(request.fields.get(form.key_field, b"null")) != b"null":
        return request
    return with_fields(request, {form.key_field: _raw(key)})


def _with_mark_of(tool: Raw, former: Raw) -> Raw:
    fields = members(tool)
    mark = members(former).get("cache_control")
    if not fields or (fields.pop("cache_control", None) is None and mark is None):
        return tool
    return _raw(fields if mark is None else fields | {"cache_control": mark})


def _with_blocks(
    request: Request, prompt: SplitPrompt, changes: Mapping[Section, Mapping[int, list[Raw]]]
) -> Request:
    """Replace blocks, given by their index in their section, with any number of others."""
    lists: Edits = {}
    for section, replacements in changes.items():
        index = 0
        for run in prompt.runs(section):
            for offset, position in enumerate(run.span):
                if index + offset in replacements:
                    lists.setdefault(run.path, {})[position] = replacements[index + offset]
            index += len(run.span)
    fields = _rebuilt_members(request.fields, lists)
    return with_fields(request, fields) if fields else request


def _by_first_step(edits: Edits) -> dict[str | int, Edits]:
    groups: dict[str | int, Edits] = {}
    for path, replacements in edits.items():
        if path:
            groups.setdefault(path[0], {})[path[1:]] = replacements
    return groups


def _rebuilt_members(fields: Fields, edits: Edits) -> dict[str, Raw]:
    return {str(name): _rebuilt(fields[str(name)], inner) for name, inner in _by_first_step(edits).items()}


def _rebuilt(raw: Raw, edits: Edits) -> Raw:
    groups = _by_first_step(edits)
    if any(isinstance(step, str) for step in groups):
        fields = members(raw)
        return _raw(fields | _rebuilt_members(fields, edits))
    items = items_of(raw)
    if items is None:
        items = [raw]
    for index, inner in groups.items():
        items[int(index)] = _rebuilt(items[int(index)], inner)
    replacements = edits.get((), {})
    return _raw([new for index, item in enumerate(items) for new in replacements.get(index, [item])])


def _raw(value: Any) -> Raw:
    return Raw(msgspec.json.encode(value))
