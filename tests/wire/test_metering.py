import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidecar.core.usage import Usage
from sidecar.wire.prepare import prepare
from sidecar.wire.values import raw
from tests.wire.support import data, encode, invoke_chunk, named, read, request_to, target_at

CHAT, RESPONSES, MESSAGES = "/chat/completions", "/responses", "/messages"
GEMINI, CONVERSE, INVOKE = "/models/m:generateContent", "/model/m/converse", "/model/m/invoke"


def meter(path, answer):
    request = request_to(path)
    reader = prepare(request, target_at(request.endpoint.api, direct=True)).reader("")
    read(reader, encode(answer))
    return reader.metering()


def chat(prompt=100, completion=10, **usage):
    return {"usage": {"prompt_tokens": prompt, "completion_tokens": completion, **usage}}


def anthropic(**usage):
    return {"model": "small", "usage": {"input_tokens": 100, "output_tokens": 10, **usage}}


@pytest.mark.parametrize(
    ("path", "answer", "usage"),
    [
        (
            CHAT,
            chat(prompt_tokens_details={"cached_tokens": 60, "cache_write_tokens": 30}),
            (10, 60, 30, 10, 0),
        ),
        (CHAT, chat(prompt_tokens_details={"cached_tokens": 160}), (0, 100, 0, 10, 0)),
        (
            CHAT,
            chat(prompt_tokens_details={"cached_tokens": 90, "cache_write_tokens": 90}),
            (10, 0, 90, 10, 0),
        ),
        (CHAT, chat(prompt_cache_hit_tokens=40), (60, 40, 0, 10, 0)),
        (
            CHAT,
            chat(total_tokens=160, completion_tokens_details={"reasoning_tokens": 50}),
            (100, 0, 0, 60, 50),
        ),
        (CHAT, chat(total_tokens=115, completion_tokens_details={"reasoning_tokens": 5}), (100, 0, 0, 15, 5)),
        (CHAT, chat(total_tokens=110, completion_tokens_details={"reasoning_tokens": 5}), (100, 0, 0, 10, 5)),
        (CHAT, chat("100", 10.0), (100, 0, 0, 10, 0)),
        (CHAT, chat(-5, 10**30), (0, 0, 0, 0, 0)),
        ("/embeddings", {"data": [[0.5] * 9000], "usage": {"total_tokens": 3}}, (3, 0, 0, 0, 0)),
        (
            RESPONSES,
            {"usage": {"input_tokens": 9, "output_tokens": 2, "input_tokens_details": {"cached_tokens": 4}}},
            (5, 4, 0, 2, 0),
        ),
        (MESSAGES, anthropic(cache_read_input_tokens=7, cache_creation_input_tokens=8), (100, 7, 8, 10, 0)),
        (
            GEMINI,
            {"usageMetadata": {"promptTokenCount": 9, "cachedContentTokenCount": 4, "thoughtsTokenCount": 3}},
            (5, 4, 0, 3, 3),
        ),
        (
            CONVERSE,
            {"usage": {"inputTokens": 1, "cacheReadInputTokens": 2, "outputTokens": 3}},
            (1, 2, 0, 3, 0),
        ),
        (INVOKE, {"prompt_token_count": 4, "generation_token_count": 2}, (4, 0, 0, 2, 0)),
        (INVOKE, {"inputTextTokenCount": 4, "results": [{"tokenCount": 2}]}, (4, 0, 0, 2, 0)),
        (INVOKE, {"usage": {"inputTokens": 4, "outputTokens": 2}}, (4, 0, 0, 2, 0)),
        (INVOKE, chat(), (100, 0, 0, 10, 0)),
    ],
)
def test_counts_are_disjoint_and_include_thinking(path, answer, usage):
    assert meter(path, answer).usage == Usage(*usage)


@pytest.mark.parametrize("path", [CHAT, RESPONSES, MESSAGES, GEMINI, CONVERSE, INVOKE])
def test_no_usage_is_not_zero_usage(path):
    assert meter(path, {"usage": {}, "usageMetadata": {"trafficType": "ON_DEMAND"}}).usage is None


@pytest.mark.parametrize(
    ("path", "answer", "tier"),
    [
        (CHAT, {"model": "m", "service_tier": "default"}, None),
        (CHAT, {"model": "m", "service_tier": "priority"}, "priority"),
        (RESPONSES, {"service_tier": "flex"}, "flex"),
        (MESSAGES, anthropic(service_tier="standard", speed="fast"), "fast"),
        (GEMINI, {"usageMetadata": {"promptTokenCount": 1, "trafficType": "ON_DEMAND_FLEX"}}, "flex"),
        (GEMINI, {"usageMetadata": {"promptTokenCount": 1, "trafficType": "ON_DEMAND"}}, None),
        (CONVERSE, {"serviceTier": {"type": "flex"}}, "flex"),
    ],
)
def test_the_tier_is_the_one_that_was_served(path, answer, tier):
    assert meter(path, answer).tier == tier


@pytest.mark.parametrize(
    ("usage", "cost"),
    [
        ({"cost": 0}, 0),
        ({"cost": {"total_cost": 0.5}}, 0.5),
        ({"cost": 0.25, "is_byok": True, "cost_details": {"upstream_inference_cost": 5}}, 5.25),
        ({"cost": 0.25, "is_byok": False, "cost_details": {"upstream_inference_cost": 5}}, 0.25),
        ({"cost_in_usd_ticks": 25 * 10**8}, 0.25),
        ({"cost_in_usd_ticks": 0}, None),
        ({"cost": -1}, None),
    ],
)
def test_the_providers_own_cost(usage, cost):
    assert meter(CHAT, chat(**usage)).reported_cost_usd == cost


def test_one_hour_writes_are_told_apart():
    answer = anthropic(cache_creation_input_tokens=9, cache_creation={"ephemeral_1h_input_tokens": 6})
    assert meter(MESSAGES, answer).cache_write_1h == 6
    details = [{"ttl": "1h", "inputTokens": 6}, {"ttl": "5m", "inputTokens": 3}]
    answer = {"usage": {"inputTokens": 1, "cacheWriteInputTokens": 9, "cacheDetails": details}}
    assert meter(CONVERSE, answer).cache_write_1h == 6


def test_an_advisors_tokens_are_summed_and_kept_under_its_model():
    steps = [{"input_tokens": 100, "output_tokens": 10}, {"input_tokens": 5, "model": "large"}]
    metering = meter(MESSAGES, anthropic(iterations=steps))
    assert (metering.usage, metering.other_models) == (Usage(105, output=10), (("large", Usage(5)),))
    assert metering.multi_step


@pytest.mark.parametrize(
    ("path", "answer"),
    [
        (MESSAGES, anthropic(server_tool_use={"web_search_requests": 2})),
        (RESPONSES, {"output": [{"type": "web_search_call"}] * 2}),
        (
            RESPONSES,
            {"output": [{"type": "web_search_call"}] * 3, "tool_usage": {"web_search": {"num_requests": 2}}},
        ),
        (GEMINI, {"candidates": [{"groundingMetadata": {"webSearchQueries": ["a", "b"]}}]}),
    ],
)
def test_searches_are_counted(path, answer):
    assert meter(path, answer).server_tools == (("web_search", 2),)


def test_a_server_side_tool_in_mid_stream_makes_usage_a_sum():
    block = named("content_block_start", content_block={"type": "server_tool_use", "id": "1"})
    assert meter(MESSAGES, named("content_block_delta") + block).multi_step


@pytest.mark.parametrize(
    ("delta", "prompt"),
    [({"input_tokens": 150}, 150), ({"input_tokens": None}, 100), ({"input_tokens": 0}, 100)],
)
def test_a_message_delta_overlays_the_start(delta, prompt):
    body = named("message_start", message=anthropic()) + named(
        "message_delta", usage={**delta, "output_tokens": 20}
    )
    assert meter(MESSAGES, body).usage == Usage(prompt, output=20)


def test_any_models_invoke_stream_is_metered_by_bedrocks_own_count():
    metrics = {"amazon-bedrock-invocationMetrics": {"inputTokenCount": 4, "outputTokenCount": 2}}
    body = invoke_chunk(generation="a") + invoke_chunk(generation="b", **metrics)
    assert meter(f"{INVOKE}-with-response-stream", body).usage == Usage(4, output=2)


KEYS = """usage usageMetadata prompt_tokens completion_tokens total_tokens prompt_tokens_details cached_tokens
    cost input_tokens output_tokens iterations promptTokenCount inputTokens cacheDetails choices delta
    finish_reason candidates content parts response output message error details code type model id status"""
WORDS = [
    "message_start",
    "message_delta",
    "content_block_start",
    "response.completed",
    "error",
    "\ud83d",
    "NaN",
]
anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(WORDS),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=5)
    ),
    max_leaves=10,
)


@given(st.dictionaries(st.sampled_from(KEYS.split()), anything, max_size=6))
def test_any_json_gives_a_metering_that_can_be_recorded(answer):
    body = bytes(raw(answer))
    for path in (CHAT, RESPONSES, MESSAGES, GEMINI, CONVERSE, INVOKE):
        for metering in (meter(path, body), meter(path, data(body))):
            usage = metering.usage or Usage()
            assert min(msgspec.structs.astuple(usage)) >= 0
            assert usage.reasoning <= usage.output
            assert msgspec.json.encode(metering)
