"""Keeps a conversation where its cache, or its server-side state, is."""

from collections.abc import Hashable

from sidecar.catalog.target import Channel, Route, Target
from sidecar.core.bounded import Recent
from sidecar.core.usage import Usage

WARM_FOR = 300.0  # the shortest life of a provider's prompt cache
SMALLEST_CACHED_PROMPT = 1024
MAX_ENTRIES = 10_000

_Place = tuple[Channel, str]


def _place(target: Target) -> _Place:
    return target.channel, target.model


def left_a_cache(usage: Usage | None) -> bool:
    return usage is not None and (usage.prompt >= SMALLEST_CACHED_PROMPT or usage.prompt > usage.input)


class Affinity:
    def __init__(self) -> None:
        self._sessions = Recent[Hashable, tuple[_Place, float]](MAX_ENTRIES)
        self._issuers = Recent[str, _Place](MAX_ENTRIES)

    @property
    def knows_of_fallbacks(self) -> bool:
        return bool(self._sessions or self._issuers)

    def ordered(self, route: Route, session: str | None, now: float) -> Route:
        """The route, with the fallback first on which the session's cache is still warm."""
        stay = self._sessions.get((session, _place(route[0]))) if self._sessions else None
        if stay is None or now - stay[1] >= WARM_FOR:
            return route
        return tuple(sorted(route, key=lambda target: _place(target) != stay[0]))

    def holder_of(self, route: Route, state_id: str | None) -> Target:
        """The target that holds a piece of server-side state: the primary, unless a fallback made it."""
        issuer = self._issuers.get(state_id or "")
        return next((target for target in route if _place(target) == issuer), route[0])

    def answered(
        self, route: Route, target: Target, session: str | None, answer_id: str | None, now: float
    ) -> None:
        if target is route[0]:
            if self._sessions:
                self._sessions.pop((session, _place(target)), None)
            return
        if session is not None:
            self._sessions.put((session, _place(route[0])), (_place(target), now))
        if answer_id is not None:
            self._issuers.put(answer_id, _place(target))
