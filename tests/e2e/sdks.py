"""The official SDKs behind one interface.

    async with sdk(f"{sidecar.url}/{sdk.provider}", sdk.model, stream=True) as agent:
        turn = await agent.say("Hello")

The base URL is what comes before `/v1` or `/v1beta`. An agent keeps its history in the SDK's own form, as
the SDK's documentation says to, and makes no retries of its own unless it is given `retries`.
"""

import json
from functools import cache

import anthropic
import httpx
import msgspec
import openai
from google import genai
from google.genai import types

from sidecar.core.api import Api
from sidecar.core.record import CallRecord
from sidecar.core.usage import Usage
from sidecar.demo.provider.script import ToolCall
from tests.e2e.agent import Agent, Tool, Turn

WEATHER = Tool(
    "get_weather",
    "Get the weather in a city.",
    {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
    lambda city: f"It is sunny in {city}.",
)


@cache
def _tls():
    """Loading the certificates takes longer than most tests do, so every client shares them."""
    return httpx.create_ssl_context()


class _OpenAI(Agent):
    provider = "openai"
    model = "gpt-5"
    errors = (openai.APIError,)

    def _connect(self, base_url, key, headers, retries):
        http = openai.DefaultAsyncHttpxClient(verify=_tls(), trust_env=False)
        return openai.AsyncOpenAI(
            base_url=f"{base_url}/v1",
            api_key=key,
            default_headers=headers,
            max_retries=retries,
            http_client=http,
        )

    def _functions(self):
        return [{"name": t.name, "description": t.description, "parameters": t.schema} for t in self.tools]

    @staticmethod
    def _usage(prompt, cached, output, details):
        read = getattr(cached, "cached_tokens", 0) or 0
        write = getattr(cached, "cache_write_tokens", 0) or 0
        return Usage(prompt - read - write, read, write, output, getattr(details, "reasoning_tokens", 0) or 0)


class OpenAIChat(_OpenAI):
    api = Api.OPENAI_CHAT
    include_usage = True

    async def call(self):
        system = [{"role": "system", "content": self.system}] if self.system else []
        request = {
            "model": self.model,
            "messages": system + self.history,
            "tools": [{"type": "function", "function": function} for function in self._functions()]
            or openai.omit,
            "max_completion_tokens": self.max_tokens,
            **self.options,
        }
        if self.stream:
            options = {"include_usage": True} if self.include_usage else openai.omit
            async with self.client.chat.completions.stream(**request, stream_options=options) as stream:
                await stream.until_done()
                completion = stream.current_completion_snapshot
        else:
            completion = await self.client.chat.completions.create(**request)
        message, usage = completion.choices[0].message, completion.usage
        calls = [(call.id, call.function.name, call.function.arguments) for call in message.tool_calls or ()]
        self.history.append({"role": "assistant", "content": message.content})
        if calls:
            self.history[-1]["tool_calls"] = [
                {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
                for id, name, arguments in calls
            ]
        return Turn(
            message.content or "",
            [ToolCall(name, json.loads(arguments), id) for id, name, arguments in calls],
            usage
            and self._usage(
                usage.prompt_tokens,
                usage.prompt_tokens_details,
                usage.completion_tokens,
                usage.completion_tokens_details,
            ),
        )

    def _results(self, results):
        return [{"role": "tool", "tool_call_id": call.id, "content": result} for call, result in results]


class OpenAIResponses(_OpenAI):
    api = Api.OPENAI_RESPONSES

    async def call(self):
        response = await self.client.responses.create(
            model=self.model,
            instructions=self.system or openai.omit,
            input=self.history,
            tools=[{"type": "function", **function} for function in self._functions()] or openai.omit,
            max_output_tokens=self.max_tokens,
            store=False,
            stream=self.stream or openai.omit,
            **self.options,
        )
        if self.stream:
            events = [event async for event in response]
            response = events[-1].response
            assert response.status in ("completed", "incomplete")
            assert (
                "".join(e.delta for e in events if e.type == "response.output_text.delta")
                == response.output_text
            )
        self.history += [item.to_dict() for item in response.output]
        calls = [item for item in response.output if item.type == "function_call"]
        usage = response.usage
        return Turn(
            response.output_text,
            [ToolCall(call.name, json.loads(call.arguments), call.call_id) for call in calls],
            usage
            and self._usage(
                usage.input_tokens,
                usage.input_tokens_details,
                usage.output_tokens,
                usage.output_tokens_details,
            ),
        )

    def _results(self, results):
        return [
            {"type": "function_call_output", "call_id": call.id, "output": result} for call, result in results
        ]


class Anthropic(Agent):
    api = Api.ANTHROPIC
    provider = "anthropic"
    model = "claude-sonnet-4-6"
    errors = (anthropic.APIError,)

    def _connect(self, base_url, key, headers, retries):
        http = anthropic.DefaultAsyncHttpxClient(verify=_tls(), trust_env=False)
        return anthropic.AsyncAnthropic(
            base_url=base_url, api_key=key, default_headers=headers, max_retries=retries, http_client=http
        )

    async def call(self):
        tools = [{"name": t.name, "description": t.description, "input_schema": t.schema} for t in self.tools]
        request = {
            "model": self.model,
            "system": self.system or anthropic.omit,
            "messages": self.history,
            "tools": tools or anthropic.omit,
            "max_tokens": self.max_tokens,
            **self.options,
        }
        if self.stream:
            async with self.client.messages.stream(**request) as stream:
                message = await stream.get_final_message()
        else:
            message = await self.client.messages.create(**request)
        self.history.append({"role": "assistant", "content": message.content})
        usage = message.usage
        return Turn(
            "".join(block.text for block in message.content if block.type == "text"),
            [
                ToolCall(block.name, block.input, block.id)
                for block in message.content
                if block.type == "tool_use"
            ],
            Usage(
                usage.input_tokens,
                usage.cache_read_input_tokens or 0,
                usage.cache_creation_input_tokens or 0,
                usage.output_tokens,
                getattr(usage.output_tokens_details, "thinking_tokens", 0),
            ),
        )

    def _results(self, results):
        blocks = [
            {"type": "tool_result", "tool_use_id": call.id, "content": result} for call, result in results
        ]
        return [self._user(blocks)]


class Gemini(Agent):
    api = Api.GEMINI
    provider = "google"
    model = "gemini-2.5-pro"
    errors = (genai.errors.APIError,)

    def _connect(self, base_url, key, headers, retries):
        self._http = httpx.AsyncClient(verify=_tls(), trust_env=False, timeout=None)
        options = types.HttpOptions(
            base_url=base_url,
            headers=headers,
            retry_options=types.HttpRetryOptions(attempts=retries + 1),
            httpx_async_client=self._http,
            client_args={"verify": _tls()},
            async_client_args={"verify": _tls(), "ssl": _tls()},
        )
        return genai.Client(vertexai=False, api_key=key, http_options=options)

    async def __aexit__(self, *_):
        await self._http.aclose()
        self.client.close()

    async def call(self):
        functions = [
            types.FunctionDeclaration(name=t.name, description=t.description, parameters_json_schema=t.schema)
            for t in self.tools
        ]
        config = types.GenerateContentConfig(
            system_instruction=self.system,
            tools=[types.Tool(function_declarations=functions)] if functions else None,
            max_output_tokens=self.max_tokens,
            automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
            **self.options,
        )
        models, request = (
            self.client.aio.models,
            {"model": self.model, "contents": self.history, "config": config},
        )
        if self.stream:
            chunks = [chunk async for chunk in await models.generate_content_stream(**request)]
        else:
            chunks = [await models.generate_content(**request)]
        parts = [part for chunk in chunks for part in chunk.parts or () if part != types.Part(text="")]
        self.history.append(types.Content(role="model", parts=parts))
        calls = [part.function_call for part in parts if part.function_call]
        return Turn(
            "".join(part.text for part in parts if part.text and not part.thought),
            [ToolCall(call.name, call.args, call.id) for call in calls],
            self._usage(chunks[-1].usage_metadata),
        )

    @staticmethod
    def _usage(usage):
        if usage is None:
            return None
        read, thoughts = usage.cached_content_token_count or 0, usage.thoughts_token_count or 0
        return Usage(
            usage.prompt_token_count - read, read, 0, (usage.candidates_token_count or 0) + thoughts, thoughts
        )

    def _user(self, text):
        return types.Content(role="user", parts=[types.Part(text=text)])

    def _results(self, results):
        responses = [
            types.FunctionResponse(id=call.id, name=call.name, response={"result": result})
            for call, result in results
        ]
        return [types.Content(role="user", parts=[types.Part(function_response=r) for r in responses])]


SDKS = (OpenAIChat, OpenAIResponses, Anthropic, Gemini)


async def settled(sidecar, count) -> list[CallRecord]:
    """Oldest first. An SDK can return before the sidecar has seen the end of its call."""
    return msgspec.convert(await sidecar.records(count), list[CallRecord])
