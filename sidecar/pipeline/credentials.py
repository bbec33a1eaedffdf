"""Decides whose key, and which of the client's headers, go with an attempt."""

from collections.abc import Awaitable

from multidict import CIMultiDict

from sidecar.catalog.keyring import Keyring
from sidecar.catalog.target import Channel, Target
from sidecar.core.api import Operation
from sidecar.core.failure import Failure
from sidecar.core.refusal import Reason, Refusal
from sidecar.pipeline.call import Attempt, AttemptStage, Call, Candidate
from sidecar.pipeline.live import LiveConfig
from sidecar.policy.domains import Domains
from sidecar.wire.headers import CREDENTIAL_HEADERS, is_plan_login, protocol_headers


class AddressDropped(Exception):
    """A reload took away the address that a call was about to use, so it must be routed again."""


class Credentials:
    def __init__(self, config: LiveConfig, keyring: Keyring, domains: Domains) -> None:
        self._config = config
        self._keyring = keyring
        self._domains = domains

    def attempt(self, call: Call, candidate: Candidate) -> Attempt:
        target = candidate.target
        own_key = _own_key(call, target)
        key = own_key or self._secret(call, target.channel)
        tier = target.overrides.service_tier or call.request.service_tier
        domain = self._domains.of(target, candidate.model if call.metered else "", key, tier)
        subscription = target.channel.subscription or is_plan_login(key, call.headers if own_key else ())
        return Attempt(candidate, domain, subscription)

    def check(self, call: Call, target: Target) -> None:
        if not _own_key(call, target):
            self._secret(call, target.channel)

    def authorise(self, call: Call, attempt: Attempt) -> None:
        """Done as the attempt leaves: it may have waited through a reload, or a key's rotation."""
        target, current = attempt.candidate.target, self._config.snapshot
        channel = target.channel
        if call.snapshot is not current and not current.allows(channel):
            raise AddressDropped
        headers = attempt.headers = _headers(call, attempt.candidate)
        key = _own_key(call, target)
        if key is None:
            key = attempt.secret = self._secret(call, channel)
        elif target.direct or any(name in headers for name in CREDENTIAL_HEADERS):
            return  # it stays where the client put it
        if key is None:
            attempt.signs = channel.cloud_identity
        else:
            headers[channel.auth.value] = channel.auth.header_value(key)

    def _secret(self, call: Call, channel: Channel) -> str | None:
        """Whether a path that we do not know needs a key is for its provider to say."""
        secret = self._keyring.key_for(channel)
        if secret is None and channel.key_required and not channel.cloud_identity:
            if call.request.endpoint.operation is Operation.OTHER:
                return None
            raise Refusal(Reason.NO_CREDENTIAL, _how_to_add_a_key(channel))
        return secret


class Authorise:
    """Stage: puts the key and the headers on an attempt."""

    def __init__(self, credentials: Credentials, inner: AttemptStage) -> None:
        self._credentials = credentials
        self._inner = inner

    def __call__(self, call: Call, attempt: Attempt) -> Awaitable[Failure | None]:
        self._credentials.authorise(call, attempt)
        return self._inner(call, attempt)


def _is_chosen(call: Call, target: Target) -> bool:
    """Whether this is the channel that the client asked for."""
    primary = call.route[0]
    return target is primary or target.channel == primary.channel


def _own_key(call: Call, target: Target) -> str | None:
    return call.own_key if call.own_key and _is_chosen(call, target) else None


def _headers(call: Call, candidate: Candidate) -> CIMultiDict[str]:
    channel, outbound = candidate.target.channel, candidate.outbound
    chosen = _is_chosen(call, candidate.target)
    if chosen and not outbound.translated:
        headers = call.headers.copy()
    else:
        headers = protocol_headers(call.headers, translated=outbound.translated)
    if not candidate.untouched:
        headers.popall("content-encoding", None)
    elif encoding := call.headers.get("content-encoding"):
        headers["content-encoding"] = encoding
    for name, value in (*outbound.headers, *channel.default_headers):
        headers.setdefault(name, value)
    for name, value in channel.headers:
        headers[name] = value
    return headers


def _how_to_add_a_key(channel: Channel) -> str:
    variables = [source.name for source in channel.key_sources if not source.stored]
    usual = next((name for name in variables if not name.startswith("SIDECAR_")), next(iter(variables), None))
    ways = [f"set {usual}"] if usual else []
    ways += [f"run `sidecar auth set {source.name}`" for source in channel.key_sources if source.stored][:1]
    return f"The sidecar has no key for {channel.provider}" + (f": {', or '.join(ways)}." if ways else ".")
