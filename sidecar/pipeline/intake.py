"""Stage: learns who calls, and reads the request within its limits."""

import asyncio
from collections.abc import Callable

from aiohttp import compression_utils, web
from aiohttp.http import HttpProcessingError

from sidecar.core.refusal import Reason, Refusal
from sidecar.pipeline.call import UNKNOWN, Call, CallStage
from sidecar.pipeline.live import LiveConfig
from sidecar.policy.memory import MEGABYTE, HeldBytes
from sidecar.policy.recovery import Setback
from sidecar.wire.clients import identify
from sidecar.wire.parsing import read_request

DECOMPRESSORS: dict[str, Callable[[], compression_utils.DecompressionBaseHandler]] = {
    "gzip": lambda: compression_utils.ZLibDecompressor("gzip"),
    "deflate": lambda: compression_utils.ZLibDecompressor("deflate"),
    "br": compression_utils.BrotliDecompressor,
    "zstd": compression_utils.ZSTDDecompressor,
}
COMMIT_POINTS = ("first_output", "end")


class Intake:
    def __init__(
        self, config: LiveConfig, memory: HeldBytes, default_agent: str | None, inner: CallStage
    ) -> None:
        self._config = config
        self._memory = memory
        self._default_agent = default_agent
        self._inner = inner

    async def __call__(self, call: Call) -> Setback | None:
        http = call.client.request
        caller = call.caller = identify(http.headers, self._default_agent)
        call.session, call.owner = caller.session, caller.owner or UNKNOWN
        call.commit = _commit_point(http)
        try:
            body = await self._read(call, http)
            if encoding := call.headers.get("content-encoding"):
                body = await self._decompress(call, body, encoding.strip().lower())
            call.size = len(body)
            call.request = read_request(call.request.endpoint, call.request.query, body)
            del body  # the call lets go of it early, which this frame must not prevent
            if caller.tolerates_processing and call.metered:
                call.client.keep_alive()
            return await self._inner(call)
        finally:
            call.client.stop_keeping_alive()
            self._memory.total -= call.held_bytes

    async def _read(self, call: Call, http: web.BaseRequest) -> bytes:
        declared = http.content_length or 0
        self._check(declared, declared)
        if http.headers.get("expect", "").lower() == "100-continue":
            call.client.inform(b"100 Continue")
        chunks: list[bytes] = []
        content = http.content
        while not content.at_eof():
            try:
                chunk = await content.readany()
            except (web.RequestPayloadError, HttpProcessingError) as error:
                raise Refusal(Reason.BAD_REQUEST, "The request's body is malformed or cut short.") from error
            self._hold(call, len(chunk), call.held_bytes + len(chunk))
            chunks.append(chunk)
        return b"".join(chunks)

    async def _decompress(self, call: Call, body: bytes, encoding: str) -> bytes:
        """A body that cannot be decompressed is left as it is, and still goes to its provider."""
        if encoding not in DECOMPRESSORS:
            return body
        decompressor = DECOMPRESSORS[encoding]()
        parts: list[bytes] = []
        size, data = 0, body
        while data or decompressor.data_available:
            try:
                part = decompressor.decompress_sync(data, MEGABYTE)
            except Exception:  # each library has its own errors
                return body
            size, data = size + len(part), b""
            self._hold(call, len(part), size)
            parts.append(part)
            await asyncio.sleep(0)  # a large body must not stall the streams of other calls
        call.compressed_body = body
        return b"".join(parts)

    def _hold(self, call: Call, more: int, body_size: int) -> None:
        self._check(more, body_size)
        self._memory.total += more
        call.held_bytes += more

    def _check(self, more: int, body_size: int) -> None:
        limit = self._config.current.limits.max_body_mb
        if body_size > limit * MEGABYTE:
            raise Refusal(
                Reason.TOO_LARGE, f"The request's body is larger than limits.max_body_mb ({limit:g})."
            )
        if not self._memory.fits(more):
            raise self._memory.refusal()


def _commit_point(http: web.BaseRequest) -> str | None:
    asked = http.headers.get("x-sidecar-commit", "").lower() or None
    if asked is not None and asked not in COMMIT_POINTS:
        raise Refusal(Reason.BAD_REQUEST, f"x-sidecar-commit must be one of {', '.join(COMMIT_POINTS)}.")
    return asked
