"""The targets of a call that can really take it, each made ready only when it is needed."""

from collections import deque
from collections.abc import Callable, Container
from time import monotonic

from sidecar.catalog.target import Channel, Target
from sidecar.core.refusal import Refusal
from sidecar.pipeline.call import Call, Candidate, model_name
from sidecar.policy.affinity import Affinity
from sidecar.wire.prepare import prepare
from sidecar.wire.state import pinned_by

Check = Callable[[Call, Target], object]
"""Raises a Refusal for a target that the call may not use."""


def candidate_for(call: Call, target: Target, *, ask_usage: bool, is_last: Callable[[], bool]) -> Candidate:
    request = call.request if call.turn is None else call.turn.request_for(target)
    outbound = prepare(request, target, ask_usage=ask_usage, route=call.route, headers=call.headers)
    untouched = outbound.body is call.request.body
    return Candidate(target, target.channel.provider, model_name(target.model), outbound, untouched, is_last)


class Candidates:
    def __init__(
        self,
        call: Call,
        affinity: Affinity,
        checks: tuple[Check, ...],
        rejects_usage_option: Container[Channel],
    ) -> None:
        self._call = call
        self._affinity = affinity
        self._checks = checks
        self._rejects_usage_option = rejects_usage_option
        self._remaining = deque(affinity.ordered(call.route, call.session, monotonic()))
        self._upcoming: Candidate | None = None
        self._pin_checked = False
        self.skipped: tuple[Target, Refusal] | None = None  # the first
        if affinity.knows_of_fallbacks:
            self._keep_to_pinned_channel()

    def next(self) -> Candidate | None:
        candidate = self._upcoming or self._prepare_next()
        self._upcoming = None
        return candidate

    def are_used_up(self) -> bool:
        """A fallback that cannot take the call must not cost the one before it its longer budget."""
        self._upcoming = self._upcoming or self._prepare_next()
        return self._upcoming is None

    def close(self) -> None:
        """Each candidate refers back to this, and a cycle would keep the request until a collection."""
        del self._call, self._upcoming

    def _prepare_next(self) -> Candidate | None:
        while True:
            if len(self._remaining) < len(self._call.route):
                self._keep_to_pinned_channel()
            if not self._remaining:
                return None
            target = self._remaining.popleft()
            try:
                for check in self._checks:
                    check(self._call, target)
                ask_usage = target.channel not in self._rejects_usage_option
                return candidate_for(self._call, target, ask_usage=ask_usage, is_last=self.are_used_up)
            except Refusal as refusal:
                self.skipped = self.skipped or (target, refusal.with_traceback(None))

    def _keep_to_pinned_channel(self) -> None:
        """Looking for server-side state takes a pass over the request, so it waits until it matters."""
        if self._pin_checked:
            return
        self._pin_checked = True
        request = self._call.request
        if (field := pinned_by(request)) is not None:
            state_id = bytes(request.fields.get(field, b"")).strip(b'"').decode(errors="replace")
            holder = self._affinity.holder_of(self._call.route, state_id)
            self._remaining = deque(target for target in self._remaining if target.channel == holder.channel)
