import pytest

from sidecar.catalog.target import Cloud
from sidecar.core.api import Operation
from sidecar.core.refusal import Reason, Refusal
from sidecar.wire.addressing import url_for, url_of
from tests.wire.support import ANTHROPIC, BEDROCK, CHAT, GEMINI, RESPONSES, request_to, target_at

HOST = "https://host"
ON_VERTEX = {"cloud": Cloud.VERTEX, "project": "p", "region": "eu"}
VERTEX = "/v1/projects/p/locations/eu/publishers"


def url(base, path, api=CHAT, **settings):
    request = request_to(path, api=api)
    return url_of(request, target_at(request.endpoint.api, HOST + base, **settings)).removeprefix(HOST)


@pytest.mark.parametrize("prefix", ["", "/v1"])
@pytest.mark.parametrize(
    ("base", "path", "expected"),
    [
        ("/v1", "/chat/completions", "/v1/chat/completions"),
        ("/v1", "/responses?a=%20&b", "/v1/responses?a=%20&b"),
        ("/openai/v1", "/chat/completions", "/openai/v1/chat/completions"),
        ("/api/paas/v4", "/chat/completions", "/api/paas/v4/chat/completions"),
        ("/backend-api/codex", "/responses", "/backend-api/codex/responses"),
        ("", "/messages?beta=true", "/v1/messages?beta=true"),
        ("/anthropic", "/messages", "/anthropic/v1/messages"),
        ("/v1beta", "/v1beta/models/g:countTokens", "/v1beta/models/g:countTokens"),
        ("", "/model/a%2Fb%3A0/converse", "/model/a%2Fb%3A0/converse"),
    ],
)
def test_v1_is_optional_and_never_doubled(base, prefix, path, expected):
    assert url(base, prefix + path, direct=True) == expected


@pytest.mark.parametrize(
    ("api", "base", "path", "expected"),
    [
        (CHAT, "", "/chat/completions", "/chat/completions"),
        (CHAT, "", "/v1/chat/completions", "/v1/chat/completions"),
        (CHAT, "/openai/v1", "/openai/v1/chat/completions", "/openai/v1/chat/completions"),
        (CHAT, "/v1", "/v1/files/f?x=1", "/v1/files/f?x=1"),
        (CHAT, "/v1", "//elsewhere/x", "/v1//elsewhere/x"),
        (ANTHROPIC, "", "/api/hello", "/api/hello"),
        (GEMINI, "", "/models/g:generateContent", "/v1beta/models/g:generateContent"),
        (GEMINI, "/v1beta", "/v1alpha/models/g:generateContent", "/v1alpha/models/g:generateContent"),
        (GEMINI, "/v1beta", "/v1/models/g:generateContent", "/v1/models/g:generateContent"),
        (GEMINI, "/v1beta", "/upload/v1beta/files", "/upload/v1beta/files"),
        (GEMINI, "/v1beta", "/v1beta/openai/chat/completions", "/v1beta/openai/chat/completions"),
    ],
)
def test_a_direct_call_keeps_its_own_path(api, base, path, expected):
    assert url(base, path, api, direct=True) == expected


@pytest.mark.parametrize("base", ["", "/openai", "/openai/v1"])
@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("/v1/responses", "/openai/v1/responses"),
        ("/openai/v1/responses", None),
        ("/openai/responses?api-version=1", None),
        ("/openai/deployments/d/chat/completions?api-version=1", None),
        ("/models/chat/completions?api-version=1", None),
        ("/anthropic/v1/messages", None),
    ],
)
def test_azure_serves_several_apis_from_one_host(base, path, expected):
    assert url(base, path, direct=True, cloud=Cloud.AZURE) == (expected or path)


@pytest.mark.parametrize("path", ["/../admin", "/a/%2e%2E/b", "/a/..%2fb", "/a\\..\\b", "/a/..;/b", "/a/.."])
def test_no_path_climbs_out_of_the_base(path):
    with pytest.raises(Refusal) as refusal:
        url("/v1", path, direct=True)
    assert refusal.value.reason is Reason.BAD_REQUEST


def test_no_model_name_climbs_out_of_the_base():
    with pytest.raises(Refusal):
        url_for(target_at(BEDROCK, HOST, ".."), Operation.GENERATE, stream=False)
    assert url_for(target_at(GEMINI, HOST, "a?b#c"), Operation.GENERATE, stream=False).endswith(
        "/models/a%3Fb%23c:generateContent"
    )


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("/v1/messages?beta=true&key=secret&token=t", "/v1/messages?beta=true"),
        (
            "/v1beta/models/x:streamGenerateContent?key=k&alt=sse",
            "/v1/models/m:streamGenerateContent?alt=sse",
        ),
        ("/v1beta/models/x:streamGenerateContent", "/v1/models/m:streamGenerateContent"),
        ("/v1beta/models/x:batchEmbedContents", "/v1/models/m:batchEmbedContents"),
        ("/openai/deployments/d/completions?api-version=1", "/v1/completions"),
        ("/model/x/invoke", "/v1/model/m/invoke"),
    ],
)
def test_another_target_gets_its_own_path_and_no_key(path, expected):
    assert url("/v1", path) == expected


@pytest.mark.parametrize(
    ("api", "channel", "expected"),
    [
        (RESPONSES, {"cloud": Cloud.AZURE}, "/openai/v1/responses"),
        (GEMINI, {}, "/v1beta/models/m%3A0:streamGenerateContent?alt=sse"),
        (GEMINI, ON_VERTEX, f"{VERTEX}/google/models/m%3A0:streamGenerateContent?alt=sse"),
        (GEMINI, {"cloud": Cloud.VERTEX}, "/v1/publishers/google/models/m%3A0:streamGenerateContent?alt=sse"),
        (ANTHROPIC, ON_VERTEX, f"{VERTEX}/anthropic/models/m%3A0:streamRawPredict"),
        (BEDROCK, {"cloud": Cloud.BEDROCK}, "/model/m%3A0/converse-stream"),
    ],
)
def test_the_address_of_a_stream_that_the_sidecar_asks_for(api, channel, expected):
    assert url_for(target_at(api, HOST, "m:0", **channel), Operation.GENERATE, stream=True) == HOST + expected
