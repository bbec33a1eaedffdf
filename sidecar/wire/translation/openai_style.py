"""What the requests of Chat Completions and Responses have in common."""

from typing import Literal

from msgspec import Raw, Struct

from sidecar.catalog.target import Target
from sidecar.wire.families import (
    has_fixed_sampling,
    is_openai_model,
)
from sidecar.wire.translation.decoding import ABSENT, json_object, malformed, unknown_kind
from sidecar.wire.translation.prompt import (
    NO_PARAMETERS,
    JsonOutput,
    Media,
    Prompt,
    Text,
    Tool,
    joined_text,
    present,
)
from sidecar.wire.translation.schemas import suits_openai_strict
from sidecar.wire.values import Json

ChoiceMode = Literal["auto", "none", "required"]

JSON_INSTRUCTION = "Answer with one JSON object and nothing else."


class Function(Struct, kw_only=True):
    name: str = ""
    description: str | None = None
    parameters: Raw = ABSENT
    strict: bool | None = None

    def as_tool(self, where: str) -> Tool:
        if not self.name:
            raise malformed(where, "needs a `name`")
        schema = json_object(self.parameters, f"{where}.parameters") or NO_PARAMETERS
        return Tool(self.name, self.description or "", schema, bool(self.strict))


class OutputSchema(Struct, kw_only=True):
    name: str = "response"
    schema: Raw = ABSENT
    strict: bool | None = None


def read_output(kind: str, spec: OutputSchema, where: str) -> JsonOutput | None:
    if kind == "json_schema":
        return JsonOutput(json_object(spec.schema, f"{where}.schema"), spec.name, bool(spec.strict))
    if kind not in ("text", "json_object"):
        raise unknown_kind(where, kind)
    return JsonOutput() if kind == "json_object" else None


def takes_sampling(prompt: Prompt, target: Target) -> bool:
    """OpenAI's models reject the sampling settings while they reason."""
    reasons = prompt.reasoning.is_on if prompt.reasoning else bool(target.capabilities.reasoning_efforts)
    return not (reasons and is_openai_model(target)) and not has_fixed_sampling(target)


def write_functions(prompt: Prompt, target: Target) -> list[Json]:
    usual = is_openai_model(target) or not target.capabilities.known
    enforces = target.capabilities.compat.get("supportsStrictMode", usual)
    prompt.relax_tools(lambda tool: enforces and suits_openai_strict(tool.schema))
    return [
        present(
            name=tool.name,
            description=tool.description or None,
            parameters=tool.schema,
            strict=tool.strict or None,
        )
        for tool in prompt.tools
    ]


def write_output_schema(output: JsonOutput, schema: Raw, dropped: set[str]) -> Json:
    strict = output.strict and suits_openai_strict(schema)
    if output.strict and not strict:
        dropped.add("output_schema.strict")
    return {"name": output.name, "schema": schema, "strict": strict}


def ask_for_json(prompt: Prompt) -> None:
    """JSON mode is refused unless the prompt says "JSON", and some APIs have no such mode."""
    if prompt.output and not prompt.output.schema and "json" not in joined_text(prompt.system).lower():
        prompt.system.append(Text(JSON_INSTRUCTION))


def cache_key(prompt: Prompt, target: Target) -> str | None:
    if prompt.cache_key and not is_openai_model(target):
        prompt.dropped.add("prompt_cache_key")
        return None
    return prompt.cache_key


def write_file(media: Media) -> Json:
    if media.media_type.startswith(("audio/", "video/")):
        raise unknown_kind(media.where, media.media_type)
    return {"filename": media.filename or "document.pdf", "file_data": media.address}
