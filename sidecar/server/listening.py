"""Opens a port."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.http import HttpProcessingError
from yarl import URL

from sidecar.config.errors import ConfigError
from sidecar.pipeline.transport import MAX_HEADER_BYTES, MAX_HEADERS

CLOSE_WAIT = 0.25  # calls have been drained by then
BACKLOG = 2048


def _is_not_about_bad_http(entry: logging.LogRecord) -> bool:
    """The client gets its 400. The traceback would quote the request's bytes, key and all."""
    return not (entry.exc_info and isinstance(entry.exc_info[1], HttpProcessingError))


log = logging.getLogger(__name__)
log.addFilter(_is_not_about_bad_http)


@asynccontextmanager
async def listening(
    handler: Callable[[web.BaseRequest], Awaitable[web.StreamResponse]], host: str, port: int
) -> AsyncIterator[str]:
    """Yield the URL at which this machine reaches the port."""
    server = web.Server(
        handler,
        handler_cancellation=True,
        auto_decompress=False,
        access_log=None,
        logger=log,
        max_line_size=MAX_HEADER_BYTES,
        max_field_size=MAX_HEADER_BYTES,
        max_headers=MAX_HEADERS,
    )
    runner = web.ServerRunner(server, shutdown_timeout=CLOSE_WAIT)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port, backlog=BACKLOG).start()
        except (OSError, UnicodeError) as error:
            raise ConfigError(f"Cannot listen on {host}:{port}: {error}") from None
        bound_host, bound_port = runner.addresses[0][:2]
        local_host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(bound_host, bound_host)
        yield str(URL.build(scheme="http", host=local_host, port=bound_port))
    finally:
        await runner.cleanup()
