"""An agent's conversation, and the request that it makes of it in each API."""

import json
from dataclasses import dataclass, field

from sidecar.core.api import Api

MODELS = {
    Api.ANTHROPIC: ("claude-sonnet-4-5", "claude-opus-4-1"),
    Api.BEDROCK: (
        "us.anthropic.claude-sonnet-4-5-20250929-v1:0",
        "us.anthropic.claude-opus-4-1-20250805-v1:0",
    ),
    Api.OPENAI_CHAT: ("gpt-5", "gpt-5-mini"),
    Api.OPENAI_RESPONSES: ("gpt-5", "gpt-5-mini"),
    Api.GEMINI: ("gemini-2.5-pro", "gemini-2.5-flash"),
}
EXPLICIT = (Api.ANTHROPIC, Api.BEDROCK)
MARK = {"cache_control": {"type": "ephemeral"}}
POINT = {"cachePoint": {"type": "default"}}


@dataclass(frozen=True)
class Said:
    """A question, an answer, an answer that calls a tool, or that call's result."""

    role: str
    text: str
    call: str = ""
    thinking: str = ""


@dataclass
class Agent:
    api: Api
    system: list[str]
    tools: list[dict] = field(default_factory=list)  # each has a name, a description and parameters
    history: list[Said] = field(default_factory=list)
    model: str = ""
    marks: bool = True
    effort: str | None = None
    billing_header: str | None = None
    tools_in_input: bool = False  # as Codex sends them
    as_lists: bool = False  # text as lists of one block, rather than strings

    def __post_init__(self):
        self.model = self.model or MODELS[self.api][0]

    def body(self):
        body = RENDERERS[self.api](self)
        return {name: value for name, value in body.items() if value}

    def tool_place(self, index):
        places = {Api.GEMINI: "tools[0].functionDeclarations", Api.BEDROCK: "toolConfig.tools"}
        in_input = self.tools_in_input and self.api is Api.OPENAI_RESPONSES
        return f"{'input[0].tools' if in_input else places.get(self.api, 'tools')}[{index}]"

    def system_place(self, index):
        if self.api is Api.OPENAI_RESPONSES:
            return f"input[{index - 1 + self.tools_in_input}]" if index else "instructions"
        places = {Api.OPENAI_CHAT: "messages", Api.GEMINI: "systemInstruction.parts"}
        skipped = self.api is Api.ANTHROPIC and self.billing_header is not None
        return f"{places.get(self.api, 'system')}[{index + skipped}]"

    def message_place(self, index):
        if self.api is Api.OPENAI_RESPONSES:
            thoughts = sum(bool(said.thinking) for said in self.history[: index + 1])
            return f"input[{index + thoughts + len(self.system) - 1 + self.tools_in_input}]"
        skipped = len(self.system) if self.api is Api.OPENAI_CHAT else 0
        return f"{'contents' if self.api is Api.GEMINI else 'messages'}[{index + skipped}]"

    def effort_place(self):
        return {
            Api.ANTHROPIC: "thinking",
            Api.BEDROCK: "additionalModelRequestFields",
            Api.OPENAI_CHAT: "reasoning_effort",
            Api.OPENAI_RESPONSES: "reasoning",
            Api.GEMINI: "toolConfig",
        }[self.api]

    def spelt(self, text, kind="text"):
        return [{"type": kind, "text": text}] if self.as_lists else text


def _role(said, assistant="assistant"):
    return assistant if said.role == "assistant" else "user"


def _anthropic(agent):
    messages = []
    for said in agent.history:
        if said.role == "tool":
            parts = [{"type": "tool_result", "tool_use_id": said.call, "content": said.text}]
        elif said.call:
            parts = [{"type": "tool_use", "id": said.call, "name": "run", "input": {"command": said.text}}]
        else:
            parts = [{"type": "text", "text": said.text}]
        if said.thinking:
            parts.insert(0, {"type": "thinking", "thinking": said.thinking, "signature": "c2ln"})
        if agent.marks and len(messages) == len(agent.history) - 1:
            parts[-1] |= MARK
        plain = parts == [{"type": "text", "text": said.text}]
        messages.append({"role": _role(said), "content": agent.spelt(said.text) if plain else parts})
    header = [f"x-anthropic-billing-header: cch={agent.billing_header};"] if agent.billing_header else []
    system = [{"type": "text", "text": text} for text in header + agent.system]
    if agent.marks and system:
        system[-1] |= MARK
    return {
        "model": agent.model,
        "max_tokens": 1024,
        "messages": messages,
        "system": system,
        "tools": [
            {"name": tool["name"], "description": tool["description"], "input_schema": tool["parameters"]}
            for tool in agent.tools
        ],
        "thinking": agent.effort and {"type": "enabled", "budget_tokens": 1024 * len(agent.effort)},
    }


def _bedrock(agent):
    messages = []
    for said in agent.history:
        if said.role == "tool":
            parts = [{"toolResult": {"toolUseId": said.call, "content": [{"text": said.text}]}}]
        elif said.call:
            parts = [{"toolUse": {"toolUseId": said.call, "name": "run", "input": {"command": said.text}}}]
        else:
            parts = [{"text": said.text}]
        if said.thinking:
            parts.insert(0, {"reasoningContent": {"reasoningText": {"text": said.thinking}}})
        messages.append({"role": _role(said), "content": parts})
    point = [POINT] if agent.marks else []
    messages[-1]["content"] += point
    specs = [
        {
            "name": tool["name"],
            "description": tool["description"],
            "inputSchema": {"json": tool["parameters"]},
        }
        for tool in agent.tools
    ]
    return {
        "messages": messages,
        "system": [{"text": text} for text in agent.system] + point,
        "toolConfig": specs and {"tools": [{"toolSpec": spec} for spec in specs]},
        "additionalModelRequestFields": agent.effort
        and {"thinking": {"budget_tokens": 1024 * len(agent.effort)}},
    }


def _chat(agent):
    messages = [{"role": "system", "content": agent.spelt(text)} for text in agent.system]
    for said in agent.history:
        if said.role == "tool":
            messages.append({"role": "tool", "tool_call_id": said.call, "content": agent.spelt(said.text)})
        elif said.call:
            function = {"name": "run", "arguments": json.dumps({"command": said.text})}
            call = {"id": said.call, "type": "function", "function": function}
            messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        else:
            messages.append({"role": said.role, "content": agent.spelt(said.text)})
    tools = [{"type": "function", "function": tool} for tool in agent.tools]
    return {"model": agent.model, "messages": messages, "tools": tools, "reasoning_effort": agent.effort}


def _responses(agent):
    tools = [{"type": "function", **tool} for tool in agent.tools]
    items = (
        [{"type": "additional_tools", "role": "developer", "tools": tools}] if agent.tools_in_input else []
    )
    items += [{"role": "developer", "content": agent.spelt(text, "input_text")} for text in agent.system[1:]]
    for said in agent.history:
        if said.thinking:
            items.append({"type": "reasoning", "summary": [], "encrypted_content": said.thinking})
        if said.role == "tool":
            items.append({"type": "function_call_output", "call_id": said.call, "output": said.text})
        elif said.call:
            arguments = json.dumps({"command": said.text})
            items.append(
                {"type": "function_call", "call_id": said.call, "name": "run", "arguments": arguments}
            )
        else:
            kind = "output_text" if said.role == "assistant" else "input_text"
            items.append({"role": said.role, "content": agent.spelt(said.text, kind)})
    return {
        "model": agent.model,
        "input": items,
        "instructions": "".join(agent.system[:1]),
        "tools": None if agent.tools_in_input else tools,
        "reasoning": agent.effort and {"effort": agent.effort},
    }


def _gemini(agent):
    contents = []
    for said in agent.history:
        if said.role == "tool":
            part = {"functionResponse": {"name": "run", "response": {"output": said.text}}}
        elif said.call:
            part = {"functionCall": {"name": "run", "args": {"command": said.text}}}
        else:
            part = {"text": said.text}
        contents.append({"role": _role(said, "model"), "parts": [part]})
    return {
        "contents": contents,
        "systemInstruction": {"parts": [{"text": text} for text in agent.system]},
        "tools": agent.tools and [{"functionDeclarations": agent.tools}],
        "toolConfig": agent.effort and {"functionCallingConfig": {"allowedFunctionNames": [agent.effort]}},
    }


RENDERERS = {
    Api.ANTHROPIC: _anthropic,
    Api.BEDROCK: _bedrock,
    Api.OPENAI_CHAT: _chat,
    Api.OPENAI_RESPONSES: _responses,
    Api.GEMINI: _gemini,
}
