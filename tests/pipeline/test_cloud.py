"""Cloud identities, with dummy credentials and a local token server."""

import asyncio
import sys

import pytest
from multidict import CIMultiDict

from sidecar.catalog.target import Channel, Cloud
from sidecar.core.refusal import Reason, Refusal
from sidecar.pipeline.cloud import KEEP_FAILURE, KEEP_SIGNER, CloudIdentity
from tests.identities import AWS_KEYS, expected_signature, token_server


@pytest.fixture(autouse=True)
async def issuer(monkeypatch, tmp_path):
    async with token_server(monkeypatch, tmp_path) as issuer:
        yield issuer


async def signed(identity, cloud, url="https://host/x", body=b"{}"):
    headers = CIMultiDict()
    await identity.sign(
        Channel(provider="p", base_url=url, cloud=cloud, region="eu-west-1"), "POST", url, headers, body
    )
    return headers


@pytest.mark.parametrize(
    ("host", "scope"),
    [
        ("bedrock-runtime.us-west-2.amazonaws.com", ("us-west-2", "bedrock")),
        ("vpce-1.bedrock-runtime.us-gov-west-1.vpce.amazonaws.com", ("us-gov-west-1", "bedrock")),
        ("bedrock-mantle.us-east-1.api.aws", ("us-east-1", "bedrock-mantle")),
        ("gateway.example:8443", ("eu-west-1", "bedrock")),
    ],
)
async def test_a_bedrock_request_is_signed_for_its_own_host_path_and_body(host, scope):
    url = f"https://{host}/model/arn%3Aa%2Fb/converse"
    headers = await signed(CloudIdentity(AWS_KEYS), Cloud.BEDROCK, url, b"body")
    signature = expected_signature(host, "/model/arn%253Aa%252Fb/converse", headers, b"body", scope)
    assert headers["authorization"].endswith(f"Signature={signature}")


async def test_a_pods_aws_identity_is_fetched(issuer, monkeypatch):
    monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", issuer.url)
    headers = await signed(CloudIdentity({}), Cloud.BEDROCK)
    assert "Credential=AKIDPOD/" in headers["authorization"]
    assert headers["x-amz-security-token"] == "token-1"


async def test_a_managed_azure_identity_is_fetched(issuer, monkeypatch):
    monkeypatch.setenv("AZURE_TOKEN_CREDENTIALS", "ManagedIdentityCredential")
    monkeypatch.setenv("IDENTITY_ENDPOINT", issuer.url)
    monkeypatch.setenv("IDENTITY_HEADER", "dummy")
    assert (await signed(CloudIdentity({}), Cloud.AZURE))["authorization"] == "Bearer token-1"


@pytest.mark.parametrize(("lifetime", "later"), [(3600, "Bearer token-1"), (100, "Bearer token-2")])
async def test_calls_share_a_google_token_until_it_nears_its_end(issuer, lifetime, later):
    now = 0
    issuer.lifetime = lifetime
    identity = CloudIdentity({}, lambda: now)
    first = await asyncio.gather(*(signed(identity, Cloud.VERTEX) for _ in range(20)))
    assert {headers["authorization"] for headers in first} == {"Bearer token-1"}
    now = KEEP_SIGNER
    assert (await signed(identity, Cloud.VERTEX))["authorization"] == later


async def test_a_refused_identity_is_not_asked_for_by_every_call_and_recovers(issuer):
    now = 0
    issuer.status = 400
    identity = CloudIdentity({}, lambda: now)
    for _ in range(3):
        with pytest.raises(Refusal) as refusal:
            await signed(identity, Cloud.VERTEX)
    assert (issuer.issued, refusal.value.reason) == (1, Reason.NO_CREDENTIAL)
    assert "token-1" not in refusal.value.message
    issuer.status, now = 200, KEEP_FAILURE
    assert (await signed(identity, Cloud.VERTEX))["authorization"] == "Bearer token-2"


async def test_without_any_identity_the_call_is_refused():
    with pytest.raises(Refusal, match="could not get an identity from AWS"):
        await signed(CloudIdentity({}), Cloud.BEDROCK)


async def test_a_missing_library_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "botocore.credentials", None)
    with pytest.raises(Refusal, match=r"llm-sidecar\[aws\]"):
        await signed(CloudIdentity(AWS_KEYS), Cloud.BEDROCK)
