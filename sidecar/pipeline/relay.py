"""Holds an answer until its commit point, and from there passes it on as it comes."""

import math
from time import monotonic

from aiohttp import ClientResponse

from sidecar.core.failure import Failure, FailureKind
from sidecar.pipeline.call import Answer, Call
from sidecar.pipeline.delivery import answer_headers, error_of, without_secret
from sidecar.pipeline.tap import Connection, Tap
from sidecar.pipeline.watchdog import Watchdog
from sidecar.policy.liveness import Liveness
from sidecar.policy.memory import HeldBytes
from sidecar.wire.reader import AnswerReader


class Relay:
    """Whatever is unsent at the end is left in `call.answer`, to be delivered with no slot held."""

    def __init__(
        self,
        call: Call,
        answer: Answer,
        reader: AnswerReader,
        liveness: Liveness,
        watchdog: Watchdog,
        memory: HeldBytes,
    ) -> None:
        self._call = call
        self._answer = answer
        self._reader = reader
        self._liveness = liveness
        self._watchdog = watchdog
        self._memory = memory
        self._held: list[bytes] | None = []  # None once the client has the headers
        self._held_bytes = 0
        self._progress = 0
        self._failed = False
        self._tap: Tap | None = None

    async def run(self, response: ClientResponse, connection: Connection) -> None:
        call, liveness = self._call, self._liveness
        if not response.content.is_eof():
            now = monotonic()
            hold = math.inf if call.holds_to_end else call.snapshot.config.stream.hold
            liveness.hold_until = min(now + hold, call.gives_up_at)
            self._watchdog.reconsider(now)
        tap = self._tap = Tap(response, connection, self._feed)
        try:
            while await tap.flow():
                if self._held is not None:
                    await self._begin(self._held)
                if call.client.is_behind:
                    liveness.paused = True
                    await call.client.drain()
                    liveness.resume(monotonic())
        finally:
            self._tap = None
            self._release()

    def stop_holding(self) -> None:
        if self._reader.streamed and self._tap is not None:
            self._commit()
            self._tap.wake(True)

    def conclude(self, interruption: Failure | None) -> Failure | None:
        """The body has ended, or `interruption` ended it, which is harmless after a whole answer."""
        call, reader = self._call, self._reader
        rest = reader.finish() if interruption is None or reader.streamed else b""
        if (failure := reader.failure) is not None:
            rest = without_secret(rest, self._answer.attempt)
        is_whole = reader.complete and reader.streamed and call.metered
        if interruption is not None and not self._failed and not is_whole:
            failure = interruption
        if reader.output_began or failure is None:
            self._note_output(monotonic())
        self._answer.body = b"".join([*(self._held or ()), rest])
        if failure is None or call.committed:
            call.answer = self._answer
        elif failure is reader.failure and failure.kind is not FailureKind.BROKEN:
            self._keep_providers_error(failure)
        return failure

    def _keep_providers_error(self, failure: Failure) -> None:
        """Another API's SDK could make nothing of a 200 that holds only an error."""
        answer = self._answer
        if self._reader.streamed:
            answer.body += self._reader.error_event(error_of(failure))
        if self._reader.streamed or not answer.attempt.candidate.outbound.translated:
            self._call.answer = answer

    def _feed(self, chunk: bytes) -> bool:
        reader = self._reader
        data = reader.feed(chunk)
        if reader.progress != self._progress and reader.output_began and not self._failed:
            self._progress = reader.progress
            now = monotonic()
            if self._liveness.last_output is None:
                self._note_output(now)
            self._liveness.last_output = now
        if reader.failure is not None:
            data = self._see_error(data)
        if self._held is None:
            return self._call.client.write(data)
        self._hold(self._held, data, len(chunk))
        return self._call.committed

    def _see_error(self, data: bytes) -> bytes:
        if not self._failed:
            self._failed = True
            self._liveness.expect_end(monotonic())
            self._watchdog.reconsider(monotonic())
        return without_secret(data, self._answer.attempt)

    def _hold(self, held: list[bytes], data: bytes, size: int) -> None:
        held.append(data)
        if self._reader.streamed and (self._reader.complete or not self._memory.fits(size)):
            self._commit()
        self._held_bytes += size
        self._memory.total += size

    def _release(self) -> None:
        self._memory.total -= self._held_bytes
        self._held_bytes = 0

    def _note_output(self, now: float) -> None:
        attempt = self._answer.attempt
        if attempt.first_output is not None:
            return
        attempt.first_output = now
        if self._call.turn is not None:
            self._call.turn.answering()
        if self._reader.streamed:
            if attempt.on_output is not None and self._reader.failure is None:
                attempt.on_output()
            if not self._call.holds_to_end:
                self._commit()

    def _commit(self) -> None:
        self._call.committed = True
        self._call.answer = self._answer
        self._liveness.hold_until = math.inf

    async def _begin(self, held: list[bytes]) -> None:
        call = self._call
        await call.client.begin(self._answer.status, answer_headers(call, self._answer))
        call.client.write(b"".join(held))
        self._held = None
        self._release()
        call.let_go_of_request(self._memory)
