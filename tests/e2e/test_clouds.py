"""Azure, Vertex and Bedrock, through the clients that their makers ship."""

import asyncio
import json
import re
import ssl
from pathlib import Path

import anthropic
import boto3
import httpx
import openai
import pytest
from botocore.config import Config
from botocore.exceptions import ClientError, EventStreamError
from google import genai
from google.genai import types
from google.oauth2.credentials import Credentials
from ruamel.yaml import YAML

from sidecar.demo.provider.script import Break, Error, Fault, Point, Problem, Raw, Reply, ToolCall
from sidecar.wire.framing import eventstream
from tests.e2e import sdks
from tests.e2e.sdks import WEATHER
from tests.identities import AWS_KEYS, expected_signature, token_server
from tests.wire.support import encode, invoke_chunk

NO_AUTHORITIES = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # loading them is slow, and nothing here uses TLS
CLAUDE = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
VERTEX_PATH = "/projects/p/locations/global/publishers"
ASK = Reply(tool_calls=[ToolCall("get_weather", {"city": "Oslo"})])
TELL = Reply("Sunny.")
both_ways = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


@pytest.fixture
async def start_clouds(start, provider, monkeypatch, tmp_path):
    endpoints = dict.fromkeys(("azure", "google-vertex", "amazon-bedrock"), provider.url)
    env = {
        **AWS_KEYS,
        "AWS_REGION": "eu-west-1",
        "AZURE_OPENAI_API_KEY": "azure-key",
        "GOOGLE_CLOUD_PROJECT": "p",
    }
    async with token_server(monkeypatch, tmp_path):
        yield lambda **config: start({"endpoints": endpoints, **config}, env)


@pytest.fixture
async def sidecar(start_clouds):
    return await start_clouds()


class OnAzure:
    def _connect(self, base_url, key, headers, retries):
        http = openai.DefaultAsyncHttpxClient(verify=NO_AUTHORITIES, trust_env=False)
        return openai.AsyncAzureOpenAI(
            azure_endpoint=base_url,
            api_key=key,
            api_version="2025-04-01-preview",
            max_retries=0,
            http_client=http,
        )


class AzureChat(OnAzure, sdks.OpenAIChat):
    provider = "azure"


class AzureResponses(OnAzure, sdks.OpenAIResponses):
    provider = "azure"


class VertexClaude(sdks.Anthropic):
    provider = "google-vertex"

    def _connect(self, base_url, key, headers, retries):
        http = anthropic.DefaultAsyncHttpxClient(verify=NO_AUTHORITIES, trust_env=False)
        return anthropic.AsyncAnthropicVertex(
            base_url=f"{base_url}/v1", region="global", project_id="p", access_token=key, http_client=http
        )


class VertexGemini(sdks.Gemini):
    provider = "google-vertex"

    def _connect(self, base_url, key, headers, retries):
        self._http = httpx.AsyncClient(verify=NO_AUTHORITIES, trust_env=False)
        plain = {"verify": NO_AUTHORITIES, "ssl": NO_AUTHORITIES}
        options = types.HttpOptions(
            base_url=base_url,
            httpx_async_client=self._http,
            client_args={"verify": NO_AUTHORITIES},
            async_client_args=plain,
        )
        return genai.Client(
            vertexai=True, project="p", location="global", credentials=Credentials(key), http_options=options
        )


async def check_conversation(sidecar, provider, turns, provider_id):
    assert [(turn.called, turn.text) for turn in turns] == [
        ([("get_weather", {"city": "Oslo"})], ""),
        ([], "Sunny."),
    ]
    assert b"It is sunny in Oslo." in provider.requests[-1].body
    records = await sidecar.records(2)
    assert {(record["provider"], record["outcome"]) for record in records} == {(provider_id, "ok")}
    assert sum(record["usage"]["output"] for record in records) == provider.ledger.total.output > 0


@both_ways
@pytest.mark.parametrize(
    ("sdk", "path", "credential"),
    [
        (AzureChat, "/openai/deployments/gpt-5/chat/completions", "azure-key"),
        (AzureResponses, "/openai/responses", "azure-key"),
        (VertexClaude, f"/v1{VERTEX_PATH}/anthropic/models/claude-sonnet-4-6:", "token-1"),
        (VertexGemini, f"/v1beta1{VERTEX_PATH}/google/models/gemini-2.5-pro:", "token-1"),
    ],
)
async def test_a_clouds_own_client_passes_through(sidecar, provider, sdk, path, credential, stream):
    provider.script(Error(Problem.OVERLOADED), ASK, TELL)
    async with sdk(f"{sidecar.url}/{sdk.provider}", stream=stream, tools=[WEATHER]) as agent:
        turns = await agent.work("Weather in Oslo?")
    await check_conversation(sidecar, provider, turns, sdk.provider)
    assert all(request.path.startswith(path) and request.key == credential for request in provider.requests)


@both_ways
@pytest.mark.parametrize(
    ("sdk", "cloud", "model", "path"),
    [
        (sdks.OpenAIResponses, "azure", "gpt-5", "/openai/v1/responses"),
        (
            sdks.Anthropic,
            "google-vertex",
            "claude-sonnet-4-6",
            f"/v1{VERTEX_PATH}/anthropic/models/claude-sonnet-4-6:",
        ),
        (
            sdks.OpenAIChat,
            "google-vertex",
            "claude-sonnet-4-6",
            f"/v1{VERTEX_PATH}/anthropic/models/claude-sonnet-4-6:",
        ),
        (sdks.Gemini, "google-vertex", "gemini-2.5-pro", f"/v1{VERTEX_PATH}/google/models/gemini-2.5-pro:"),
        (sdks.Anthropic, "amazon-bedrock", CLAUDE, f"/model/{CLAUDE.replace(':', '%3A')}/converse"),
    ],
)
async def test_a_plain_client_reaches_a_cloud_by_model_name(
    start_clouds, provider, sdk, cloud, model, path, stream
):
    sidecar = await start_clouds(models={"main": {"provider": cloud, "model": model}})
    provider.script(ASK, TELL)
    async with sdk(sidecar.url, "main", stream=stream, tools=[WEATHER]) as agent:
        turns = await agent.work("Weather in Oslo?")
    await check_conversation(sidecar, provider, turns, cloud)
    request = provider.requests[-1]
    assert request.path.startswith(path)
    if "/anthropic/" in path:
        assert ("model" in request.json, request.json["anthropic_version"]) == (False, "vertex-2023-10-16")


@pytest.mark.parametrize("sdk", [sdks.Anthropic, sdks.Gemini])
async def test_vertex_is_a_drop_in_base_url_for_a_plain_client(sidecar, provider, sdk):
    provider.script(TELL)
    async with sdk(f"{sidecar.url}/google-vertex", stream=True) as agent:
        assert (await agent.say("Weather?")).text == "Sunny."
    assert provider.requests[0].path.startswith(f"/v1{VERTEX_PATH}/{sdk.provider}/models/{sdk.model}:stream")


async def test_the_manuals_example_falls_back_through_all_three_clouds(start_clouds, provider):
    manual = (Path(__file__).parents[2] / "docs/clouds.md").read_text()
    sidecar = await start_clouds(
        **YAML(typ="safe").load(re.findall(r"```yaml\n(.*?)```", manual, re.DOTALL)[0])
    )
    provider.script(Error(Problem.BAD_KEY), Error(Problem.BAD_KEY), TELL)
    async with sdks.Anthropic(sidecar.url, "main", stream=True) as agent:
        assert (await agent.say("Weather?")).text == "Sunny."
    attempts = (await sidecar.record())["attempts"]
    assert [attempt["provider"] for attempt in attempts] == ["amazon-bedrock", "google-vertex", "azure"]


class Boto:
    """boto3 blocks, so it runs in a thread. Its own signature is for our host, and must stop there."""

    session = boto3.Session("AKIDCLIENT", "client-secret", "client-session", "us-east-1")

    def __init__(self, sidecar):
        config = Config(retries={"total_max_attempts": 1}, proxies={})
        self.client = self.session.client(
            "bedrock-runtime", endpoint_url=f"{sidecar.url}/amazon-bedrock", config=config
        )

    async def converse(self, messages, *, stream):
        tool = {"name": WEATHER.name, "inputSchema": {"json": WEATHER.schema}}
        request = {"modelId": CLAUDE, "messages": messages, "toolConfig": {"tools": [{"toolSpec": tool}]}}
        if not stream:
            return (await asyncio.to_thread(self.client.converse, **request))["output"]["message"]["content"][
                0
            ]
        events = await asyncio.to_thread(lambda: list(self.client.converse_stream(**request)["stream"]))
        assert [name for event in events for name in event].count("messageStart") == 1
        deltas = [event["contentBlockDelta"]["delta"] for event in events if "contentBlockDelta" in event]
        for start in (
            event["contentBlockStart"]["start"] for event in events if "contentBlockStart" in event
        ):
            arguments = json.loads("".join(delta["toolUse"]["input"] for delta in deltas))
            return {"toolUse": {**start["toolUse"], "input": arguments}}
        return {"text": "".join(delta["text"] for delta in deltas)}


QUESTION = {"role": "user", "content": [{"text": "Weather in Oslo?"}]}


@both_ways
async def test_boto3_holds_a_tool_conversation_under_the_sidecars_signature(sidecar, provider, stream):
    provider.script(Error(Problem.RATE_LIMIT), ASK, TELL)
    boto = Boto(sidecar)
    call = await boto.converse([QUESTION], stream=stream)
    assert call["toolUse"]["input"] == {"city": "Oslo"}
    result = {"toolResult": {"toolUseId": call["toolUse"]["toolUseId"], "content": [{"text": "Sunny"}]}}
    history = [QUESTION, {"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]
    assert await boto.converse(history, stream=stream) == {"text": "Sunny."}

    for request in provider.requests:
        host, path = request.headers["host"], request.path.replace("%", "%25")
        signature = expected_signature(host, path, request.headers, request.body, ("eu-west-1", "bedrock"))
        assert request.headers["authorization"].endswith(f"Signature={signature}")
        assert "client-session" not in request.headers.values()
    records = await sidecar.records(2)
    assert all(record["model"] == CLAUDE and record["cost_usd"] > 0 for record in records)


@pytest.mark.parametrize("kind", [Break.ERROR, Break.END, Break.RESET])
async def test_a_bedrock_stream_that_breaks_before_output_is_retried_unseen(sidecar, provider, kind):
    provider.script(Reply(fault=Fault(kind, Point.AFTER_PREAMBLE)), TELL)
    assert await Boto(sidecar).converse([QUESTION], stream=True) == {"text": "Sunny."}
    assert len((await sidecar.record())["attempts"]) == 2


@pytest.mark.parametrize("kind", [Break.ERROR, Break.END, Break.RESET])
async def test_a_bedrock_stream_that_breaks_after_output_raises(sidecar, provider, kind):
    provider.script(Reply(fault=Fault(kind, Point.MID_OUTPUT), pace=0.002))
    with pytest.raises(EventStreamError):
        await Boto(sidecar).converse([QUESTION], stream=True)
    assert ((await sidecar.record())["outcome"], provider.received) == ("broken", 1)


async def test_boto3_reads_the_sidecars_own_errors(start_clouds):
    sidecar = await start_clouds(limits={"max_body_mb": 0.0001})
    with pytest.raises(ClientError) as raised:
        await Boto(sidecar).converse([QUESTION], stream=False)
    assert raised.value.response["Error"]["Code"] == "ValidationException"
    assert "max_body_mb" in raised.value.response["Error"]["Message"]


MESSAGE = {"id": "m", "type": "message", "role": "assistant", "model": CLAUDE, "content": []}
INVOKED = {
    **MESSAGE,
    "content": [{"type": "text", "text": "Sunny."}],
    "usage": {"input_tokens": 9, "output_tokens": 2},
}
INVOKED_STREAM = [
    invoke_chunk(type="message_start", message={**MESSAGE, "usage": {"input_tokens": 9, "output_tokens": 1}}),
    invoke_chunk(type="content_block_start", index=0, content_block={"type": "text", "text": ""}),
    invoke_chunk(type="content_block_delta", index=0, delta={"type": "text_delta", "text": "Sunny."}),
    invoke_chunk(type="content_block_stop", index=0),
    invoke_chunk(type="message_delta", delta={"stop_reason": "end_turn"}, usage={"output_tokens": 2}),
    invoke_chunk(type="message_stop"),
]


class BedrockClaude(sdks.Anthropic):
    model = CLAUDE

    def _connect(self, base_url, key, headers, retries):
        http = anthropic.DefaultAsyncHttpxClient(verify=NO_AUTHORITIES, trust_env=False)
        return anthropic.AsyncAnthropicBedrock(
            base_url=f"{base_url}/amazon-bedrock",
            aws_region="us-east-1",
            api_key=key,
            max_retries=0,
            http_client=http,
        )


@both_ways
async def test_claude_is_invoked_and_metered(sidecar, provider, stream):
    throttled = [INVOKED_STREAM[0], eventstream.format_exception(b"{}", "throttlingException")]
    if stream:
        provider.script(
            Raw(throttled, eventstream.CONTENT_TYPE), Raw(INVOKED_STREAM, eventstream.CONTENT_TYPE)
        )
    else:
        provider.script(Raw([encode(INVOKED)], "application/json"))
    async with BedrockClaude(sidecar.url, stream=stream) as agent:
        assert (await agent.say("Weather?")).text == "Sunny."
    record = await sidecar.record()
    assert [attempt["result"] for attempt in record["attempts"]] == ["rate_limited"] * stream + ["ok"]
    assert (record["attempts"][-1]["usage"]["input"], record["attempts"][-1]["usage"]["output"]) == (9, 2)
    assert provider.requests[-1].headers["authorization"].startswith("AWS4-HMAC-SHA256 Credential=AKIDDUMMY/")


async def test_an_invoked_stream_that_ends_early_raises(sidecar, provider):
    provider.script(Raw(INVOKED_STREAM[:3], eventstream.CONTENT_TYPE))
    async with BedrockClaude(sidecar.url, stream=True) as agent:
        with pytest.raises(anthropic.APIError):
            await agent.say("Weather?")
