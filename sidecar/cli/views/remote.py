"""A running sidecar, as `top` and `env` reach it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

import click
import httpx
import msgspec
from yarl import URL

from sidecar.cli.options import options
from sidecar.core import events

T = TypeVar("T")
AnyEvent = (
    events.Queued | events.Admitted | events.Retrying | events.FellBack
    | events.CircuitChanged | events.Stalled | events.CacheBroke | events.Finished
)  # fmt: skip

DEFAULT_URL = "http://127.0.0.1:8787"
TIMEOUT = 5

_decoder = msgspec.json.Decoder(AnyEvent)


def events_in(frames: bytes) -> Iterator[AnyEvent]:
    for line in frames.split(b"\n"):
        if line.startswith(b"data:"):
            yield _decoder.decode(line.removeprefix(b"data:"))


class Listing(msgspec.Struct, Generic[T]):
    data: list[T]


address_options = options(
    click.option(
        "--url",
        default=DEFAULT_URL,
        envvar="SIDECAR_URL",
        show_default=True,
        show_envvar=True,
        help="The sidecar's data port. SIDECAR_TOKEN is presented if it is set.",
    ),
    click.option("--host", help="Replaces the URL's host."),
    click.option("--port", type=click.IntRange(1, 65535), help="Replaces the URL's port."),
)


def base_url(url: str, host: str | None, port: int | None) -> str:
    try:
        given = URL(url if "://" in url else f"http://{url}")
        if given.scheme not in ("http", "https") or not given.host:
            raise ValueError(f"expected an address such as {DEFAULT_URL}")
        base = given.origin().with_host(host or given.host).with_port(port or given.port)
        return str(base.with_path(given.path)).rstrip("/").removesuffix("/ui")
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


class Unavailable(click.ClickException):
    """The sidecar does not answer, or what answers is no sidecar."""


class Remote:
    def __init__(self, url: str) -> None:
        self.url = url
        self.token = os.environ.get("SIDECAR_TOKEN", "").strip()
        headers = {"x-sidecar-token": self.token} if self.token else {}
        # No proxy from the environment: it could not reach loopback, and must not see the token.
        self._client = httpx.Client(base_url=url, headers=headers, timeout=TIMEOUT, trust_env=False)

    def get(self, path: str, shape: type[T]) -> T:
        with self._open(path, TIMEOUT) as response:
            return msgspec.json.decode(response.read(), type=shape)

    def events(self) -> Iterator[AnyEvent]:
        with self._open("/events", httpx.Timeout(TIMEOUT, read=None)) as response:
            unfinished = b""
            for chunk in response.iter_bytes():
                frames, _, unfinished = (unfinished + chunk).rpartition(b"\n")
                yield from events_in(frames)

    @contextmanager
    def _open(self, path: str, timeout: float | httpx.Timeout) -> Iterator[httpx.Response]:
        try:
            with self._client.stream("GET", path, timeout=timeout) as response:
                if response.status_code in (401, 403):
                    raise Unavailable(
                        f"The sidecar at {self.url} refuses us. Set SIDECAR_TOKEN to its token."
                    )
                yield response.raise_for_status()
        except httpx.TransportError:
            raise Unavailable(
                f"No sidecar answers at {self.url}. Start `sidecar serve`, or give --url."
            ) from None
        except (httpx.HTTPError, msgspec.DecodeError):
            raise Unavailable(f"{self.url} is not the data port of a sidecar.") from None
