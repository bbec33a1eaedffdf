"""Decides whose key, and which of the client's headers, go with an attempt."""

from multidict import CIMultiDict

from sidecar.catalog.keyring import Keyring
from sidecar.catalog.target import Channel, Target
from sidecar.core.refusal import Reason, Refusal
from sidecar.pipeline.call import Attempt, Call, Candidate
from sidecar.pipeline.live import LiveConfig
from sidecar.policy.domains import Domains
from sidecar.wire.headers import CREDENTIAL_HEADERS, is_plan_login, protocol_headers


class Credentials:
    def __init__(self, config: LiveConfig, keyring: Keyring, domains: Domains) -> None:
        self._config = config
        self._keyring = keyring
        self._domains = domains

    def attempt(self, call: Call, candidate: Candidate) -> Attempt:
        """Made anew for each attempt, so that a rotated key or a removed address counts at once."""
        target = candidate.target
        channel = target.channel
        headers = _headers(call, candidate)
        own_key = _own_key(call, target)
        secret = None if own_key else self._secret(call, channel)
        key = own_key or secret
        if key and not (own_key and (target.direct or any(name in headers for name in CREDENTIAL_HEADERS))):
            headers[channel.auth.value] = channel.auth.header_value(key)
        tier = target.overrides.service_tier or call.request.service_tier
        return Attempt(
            candidate,
            headers,
            self._domains.of(target, candidate.model, key, tier),
            secret=secret,
            signs=key is None and channel.cloud_identity,
            subscription=channel.subscription or is_plan_login(key, headers),
        )

    def check(self, call: Call, target: Target) -> None:
        if not _own_key(call, target):
            self._secret(call, target.channel)

    def is_covered_by_plan(self, call: Call, target: Target) -> bool:
        key = _own_key(call, target) or self._keyring.key_for(target.channel)
        return target.channel.subscription or is_plan_login(
            key, call.headers if _is_chosen(call, target) else {}
        )

    def _secret(self, call: Call, channel: Channel) -> str | None:
        current = self._config.snapshot
        if call.snapshot is not current and not current.allows(channel):
            raise Refusal(
                Reason.NO_CREDENTIAL, f"The config no longer has this address for {channel.provider}."
            )
        secret = self._keyring.key_for(channel)
        if secret is None and channel.key_required and not channel.cloud_identity:
            raise Refusal(Reason.NO_CREDENTIAL, _how_to_add_a_key(channel))
        return secret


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
