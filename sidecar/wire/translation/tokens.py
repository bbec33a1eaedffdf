"""The size of a prompt, where no tokenizer is at hand."""

from collections.abc import Iterator

from sidecar.wire.translation.prompt import Call, Media, Part, Prompt, Result, Text

BYTES_PER_TOKEN = 4
_MEDIA_TOKENS = 1_500
_FRAME_TOKENS = 4  # what a chat template puts around a message or a tool


def estimate_tokens(prompt: Prompt) -> int:
    size = sum(len(tool.name) + len(tool.description) + len(tool.schema) for tool in prompt.tools)
    parts: list[Part] = [*prompt.system, *(part for message in prompt.messages for part in message.parts)]
    size += sum(_sizes(parts))
    return size // BYTES_PER_TOKEN + _FRAME_TOKENS * (len(prompt.messages) + len(prompt.tools))


def _sizes(parts: list[Part] | list[Text | Media]) -> Iterator[int]:
    for part in parts:
        if type(part) is Text:
            yield len(part.text) if part.text.isascii() else len(part.text.encode())
        elif type(part) is Result:
            yield from [len(part.verbatim)] if part.verbatim else _sizes(part.parts)
        elif type(part) is Call:
            yield len(part.name) + len(part.arguments)
        elif type(part) is Media:
            yield _MEDIA_TOKENS * BYTES_PER_TOKEN
