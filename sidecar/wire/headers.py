"""Which headers cross the proxy, and which of them are credentials."""

import re
from collections.abc import Container
from functools import lru_cache

from multidict import CIMultiDict, MultiMapping

from sidecar.catalog.target import Auth

KEY_PARAMETER = "key"
CREDENTIAL_HEADERS = tuple(auth.value for auth in Auth)

_NOT_FORWARDED = frozenset({
    "connection", "content-length", "expect", "host", "keep-alive", "proxy-authenticate",
    "proxy-authorization", "proxy-connection", "te", "trailer", "transfer-encoding", "upgrade",
})  # fmt: skip
_ANY_API = ("user-agent", "accept-encoding", "traceparent", "tracestate")
_SAME_API = (*_ANY_API, "content-type", "accept", "anthropic-version", "anthropic-beta", "openai-beta")
_AWS_SIGNATURE = re.compile(r"AWS4-\S+ Credential=([^/]*)/")
_AWS_SIGNED = ("authorization", "x-amz-date", "x-amz-security-token", "x-amz-content-sha256")


def end_to_end(headers: MultiMapping[str]) -> CIMultiDict[str]:
    """A copy without what belongs to one connection, and without the sidecar's own headers."""
    kept = CIMultiDict(headers)
    for name in _unforwarded(tuple(headers), ",".join(headers.getall("connection", ()))):
        del kept[name]
    return kept


@lru_cache(maxsize=16)  # a client, or a provider, sends the same names every time
def _unforwarded(names: tuple[str, ...], connection: str) -> set[str]:
    hop_by_hop = _NOT_FORWARDED.union(connection.lower().replace(",", " ").split())
    return {name for name in map(str.lower, names) if name in hop_by_hop or name.startswith("x-sidecar-")}


def protocol_headers(headers: MultiMapping[str], *, translated: bool) -> CIMultiDict[str]:
    """All that may follow a call to a channel that the client did not choose."""
    names = _ANY_API if translated else _SAME_API
    kept = CIMultiDict((name, value) for name in names for value in headers.getall(name, ()))
    kept.setdefault("content-type", "application/json")
    return kept


def key_in(header_value: str) -> str:
    """The key itself, without its scheme. Of an AWS signature, the access key id."""
    scheme, _, key = header_value.partition(" ")
    if scheme.lower() == "bearer":
        return key.strip()
    signature = _AWS_SIGNATURE.match(header_value)
    return signature[1] if signature else header_value


def drop_aws_signature(headers: CIMultiDict[str]) -> None:
    """A signature covers the host, so one that was made for the sidecar is good nowhere else."""
    if headers.get("authorization", "").startswith("AWS4-"):
        for name in _AWS_SIGNED:
            headers.popall(name, None)


def is_plan_login(key: str | None, headers: Container[str]) -> bool:
    """Whether this is a Claude or ChatGPT subscription's login, which is not billed by the token."""
    if key is None:
        return False
    return key.startswith("sk-ant-oat") or ("chatgpt-account-id" in headers and not key.startswith("sk-"))
