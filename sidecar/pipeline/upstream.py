"""The innermost stage: one attempt at a provider."""

import asyncio
import math
from time import monotonic

from aiohttp import ClientResponse
from multidict import CIMultiDict

from sidecar.core.api import Operation
from sidecar.core.events import Observer, Stalled
from sidecar.core.failure import Failure, FailureKind
from sidecar.pipeline.call import Answer, Attempt, Call
from sidecar.pipeline.cloud import CloudIdentity
from sidecar.pipeline.delivery import without_secret
from sidecar.pipeline.relay import Relay
from sidecar.pipeline.tap import Connection, used_connection
from sidecar.pipeline.transport import DECODED_ENCODINGS, TRANSPORT_ERRORS, Transport, failure_of, server_of
from sidecar.pipeline.watchdog import Watchdog
from sidecar.policy.domains import Domains
from sidecar.policy.liveness import Alarm, Liveness
from sidecar.policy.memory import HeldBytes
from sidecar.wire.failures import classify
from sidecar.wire.headers import end_to_end
from sidecar.wire.rate_limits import read_rate_limits, request_id

MAX_ERROR_BYTES = 4 * 1024 * 1024
ERROR_BODY_WAIT = 10.0


class Upstream:
    def __init__(
        self,
        transport: Transport,
        cloud: CloudIdentity,
        domains: Domains,
        memory: HeldBytes,
        observer: Observer,
    ) -> None:
        self.transport = transport
        self.cloud = cloud
        self.memory = memory
        self.observer = observer
        self.domains = domains

    async def __call__(self, call: Call, attempt: Attempt) -> Failure | None:
        failure = attempt.failure = await _Exchange(self, call, attempt).run()
        return failure


class _Exchange:
    def __init__(self, upstream: Upstream, call: Call, attempt: Attempt) -> None:
        self._upstream = upstream
        self._call = call
        self._attempt = attempt
        self._relay: Relay | None = None
        self._error: Answer | None = None
        self._timeout = asyncio.timeout(None)
        timeouts = attempt.candidate.target.timeouts
        first_output = timeouts.first_output
        if first_output == call.snapshot.config.timeouts.first_output:  # a model's own is meant to fail over
            first_output = max(first_output, call.caller.patience or 0)
        self._liveness = Liveness(attempt.started, first_output, timeouts.idle)
        self._watchdog = Watchdog(self._liveness, self._on_alarm, attempt.started)

    async def run(self) -> Failure | None:
        interruption = None
        try:
            async with self._timeout:
                await self._converse()
        except TRANSPORT_ERRORS as error:
            # aiohttp keeps the error, whose frames would keep the request until a collection.
            interruption = self._failure_of(error.with_traceback(None))
        finally:
            self._watchdog.stop()
            self._attempt.sent = used_connection.get() is not None
        if self._error is not None:  # its status and its hints hold, even if its body was cut short
            return self._conclude_error(self._error)
        return interruption if self._relay is None else self._relay.conclude(interruption)

    async def _converse(self) -> None:
        call, attempt = self._call, self._attempt
        response, connection = await self._send()
        try:
            answer = self._receive_headers(response)
            if response.status >= 300:
                await self._receive_error(response, answer)
                return
            reader = attempt.reader = attempt.candidate.outbound.reader(
                response.headers.get("content-type", "")
            )
            if reader.content_type is not None:
                answer.headers["content-type"] = reader.content_type
            self._relay = Relay(call, answer, reader, self._liveness, self._watchdog, self._upstream.memory)
            await self._relay.run(response, connection)
        finally:
            response.close()

    async def _send(self) -> tuple[ClientResponse, Connection]:
        call, attempt, candidate = self._call, self._attempt, self._attempt.candidate
        method, target, url = call.client.request.method, candidate.target, candidate.outbound.url
        body = (candidate.untouched and call.compressed_body) or candidate.outbound.body
        attempt.server = server_of(target.channel.base_url)
        used_connection.set(None)
        if attempt.signs:
            await self._upstream.cloud.sign(target.channel, method, url, attempt.headers, body)
        response = await self._upstream.transport.send(
            method, url, attempt.headers, body, target.timeouts.connect, fresh=attempt.needs_new_connection
        )
        connection = used_connection.get()
        assert connection is not None
        return response, connection

    def _receive_headers(self, response: ClientResponse) -> Answer:
        attempt = self._attempt
        if not attempt.domain.has_answered:
            self._upstream.domains.note_answer(attempt.domain, attempt.candidate.target)
        attempt.status = response.status
        attempt.request_id = request_id(response.headers)
        if attempt.on_headers is not None and (buckets := read_rate_limits(response.headers)):
            attempt.on_headers(buckets)
        headers = end_to_end(response.headers)
        if headers.get("content-encoding", "").lower() in DECODED_ENCODINGS:
            del headers["content-encoding"]
        elif self._call.request.endpoint.operation is Operation.OTHER and response.status < 300:
            headers.extend(("content-length", size) for size in response.headers.getall("content-length", ()))
        return Answer(attempt, response.status, headers)

    async def _receive_error(self, response: ClientResponse, answer: Answer) -> None:
        self._error = answer
        self._liveness.deadline = min(self._liveness.deadline, monotonic() + ERROR_BODY_WAIT)
        self._watchdog.reconsider(monotonic())
        body = bytearray()
        try:
            while len(body) < MAX_ERROR_BYTES and (chunk := await response.content.readany()):
                body += chunk
        finally:
            answer.body = bytes(body)

    def _conclude_error(self, answer: Answer) -> Failure:
        call, attempt = self._call, self._attempt
        api, outbound = attempt.candidate.target.api, attempt.candidate.outbound
        failure = classify(api, answer.status, answer.headers, answer.body, asks_usage=outbound.asks_usage)
        answer.body = without_secret(answer.body, attempt)
        answer.headers = CIMultiDict(
            (name, without_secret(value.encode(errors="ignore"), attempt).decode())
            for name, value in answer.headers.items()
        )
        if outbound.translated:
            from sidecar.wire.translation.calls import translate_error

            answer.body = translate_error(call.request.endpoint.api, api, answer.status, answer.body)
            answer.headers["content-type"] = "application/json"
            if failure.retry_after:  # it may have been in the body
                answer.headers.setdefault("retry-after", str(math.ceil(failure.retry_after)))
        call.answer = answer
        return failure

    def _failure_of(self, error: BaseException) -> Failure:
        server, connection = self._attempt.server, used_connection.get()
        if not self._timeout.expired():
            return failure_of(error, server, connection)
        silence = "stopped sending" if self._attempt.first_output is not None else "gave no output in time"
        return Failure(FailureKind.TIMEOUT, f"{server} {silence}.", lost=connection is not None)

    def _on_alarm(self, alarm: Alarm) -> None:
        if alarm is Alarm.TIMED_OUT:
            self._timeout.reschedule(0)
        elif alarm is Alarm.HOLD_OVER and self._relay is not None:
            self._relay.stop_holding()
        elif alarm is Alarm.STALLED and self._call.metered and self._liveness.last_output is not None:
            candidate = self._attempt.candidate
            silent_ms = round((monotonic() - self._liveness.last_output) * 1000)
            self._upstream.observer.event(
                Stalled(self._call.id, candidate.provider, candidate.model, silent_ms)
            )
