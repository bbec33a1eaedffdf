"""Dummy cloud identities, and a local server that issues their tokens."""

import hashlib
import hmac
import json
import os
import time
from contextlib import asynccontextmanager
from functools import cache

import trustme
from aiohttp import web
from aiohttp.test_utils import RawTestServer

AWS_KEYS = {
    "AWS_ACCESS_KEY_ID": "AKIDDUMMY",
    "AWS_SECRET_ACCESS_KEY": "dummy",
    "AWS_SESSION_TOKEN": "session",
}


class Issuer:
    """Answers as all three clouds do. It runs on the event loop, so a refresh that blocked it would hang."""

    url = ""
    issued = 0
    lifetime = 3600
    status = 200

    async def answer(self, request):
        self.issued += 1
        token = f"token-{self.issued}"
        google = {"access_token": token, "expires_in": self.lifetime}
        azure = {"expires_on": int(time.time()) + self.lifetime, "resource": "r", "token_type": "Bearer"}
        aws = {
            "AccessKeyId": "AKIDPOD",
            "SecretAccessKey": "s",
            "Token": token,
            "Expiration": "2999-01-01T00:00Z",
        }
        return web.json_response(google | azure | aws, status=self.status)


@asynccontextmanager
async def token_server(monkeypatch, home):
    """Hides the machine's own identities, and gives it a Google service account that asks this server."""
    for name in [name for name in os.environ if name.startswith(("AWS_", "AZURE_", "GOOGLE_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AZURE_TOKEN_CREDENTIALS", "EnvironmentCredential")
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(home / "account.json"))
    issuer = Issuer()
    async with RawTestServer(issuer.answer) as server:
        issuer.url = str(server.make_url("/token"))
        account = {"type": "service_account", "project_id": "p", "client_email": "a@example.com"}
        (home / "account.json").write_text(
            json.dumps({**account, "private_key": _key(), "token_uri": issuer.url})
        )
        yield issuer


def expected_signature(host, canonical_path, headers, body, scope):
    """Signature Version 4 with `AWS_KEYS`, from its specification."""
    covered = {"host": host} | {name: headers[name] for name in ("x-amz-date", "x-amz-security-token")}
    lines = "".join(f"{name}:{value}\n" for name, value in covered.items())
    request = "\n".join(
        ["POST", canonical_path, "", lines, ";".join(covered), hashlib.sha256(body).hexdigest()]
    )
    scope = [headers["x-amz-date"][:8], *scope, "aws4_request"]
    digest = hashlib.sha256(request.encode()).hexdigest()
    key = b"AWS4dummy"
    for part in [*scope, "\n".join(["AWS4-HMAC-SHA256", headers["x-amz-date"], "/".join(scope), digest])]:
        key = hmac.digest(key, part.encode(), "sha256")
    return key.hex()


@cache
def _key():
    return trustme.CA(key_type=trustme.KeyType.RSA).private_key_pem.bytes().decode()
