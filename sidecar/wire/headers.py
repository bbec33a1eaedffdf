"""Which headers cross the proxy, and which of them are credentials."""

import re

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
    for name in map(str.lower, headers):
        if name in _NOT_FORWARDED or name.startswith("x-sidecar-"):
            kept.popall(name, None)
    for name in headers.get("connection", "").split(","):
        kept.popall(name.strip(), None)
    return kept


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


def is_plan_login(key: str | None, headers: MultiMapping[str]) -> bool:
    """Whether the call is made with a Claude or ChatGPT subscription, not billed by the token."""
    return key is not None and (key.startswith("sk-ant-oat") or "chatgpt-account-id" in headers)
