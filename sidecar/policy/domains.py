"""Domains: a channel, a model and a service tier, the unit that fails or runs out."""

from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass, field
from hashlib import blake2b

from sidecar.catalog.target import Target
from sidecar.core.bounded import Recent
from sidecar.policy.circuit import Circuit
from sidecar.policy.pacing import Pacer

MAX_DOMAINS = 1024


@dataclass(eq=False, slots=True)
class Domain:
    key: str
    provider: str = ""
    model: str = ""  # empty unless this sidecar has made model calls to it
    circuit: Circuit = field(default_factory=Circuit)
    pacer: Pacer = field(default_factory=Pacer)
    in_flight: int = 0
    queued: int = 0
    has_answered: bool = False  # its address has, this sidecar or another


class Domains:
    """Keyed by a salted digest, so that no table holds a key. Idle domains make room for new ones."""

    def __init__(self, salt: bytes) -> None:
        self._salt = salt
        self._domains: OrderedDict[str, Domain] = OrderedDict()
        self._answered = Recent[str, None](MAX_DOMAINS)

    def __iter__(self) -> Iterator[Domain]:
        return iter(self._domains.values())

    def of(self, target: Target, model: str, credential: str | None, tier: str | None) -> Domain:
        provider = target.channel.provider
        domain = self.with_key(
            self.digest(f"{provider}\n{target.channel.base_url}\n{credential}\n{model}\n{tier}")
        )
        domain.provider, domain.model = provider, model
        domain.has_answered = domain.has_answered or target.channel.base_url in self._answered
        return domain

    def note_answer(self, domain: Domain, target: Target) -> None:
        domain.has_answered = True
        self._answered.put(target.channel.base_url, None)

    def with_key(self, key: str) -> Domain:
        domain = self._domains.get(key)
        if domain is None:
            self._make_room()
            domain = self._domains[key] = Domain(key)
        else:
            self._domains.move_to_end(key)
        return domain

    def digest(self, text: str) -> str:
        return blake2b(text.encode(errors="backslashreplace"), key=self._salt, digest_size=16).hexdigest()

    def _make_room(self) -> None:
        while len(self._domains) >= MAX_DOMAINS:
            idle = next((domain for domain in self if not domain.in_flight and not domain.queued), None)
            if idle is None:
                return
            del self._domains[idle.key]
