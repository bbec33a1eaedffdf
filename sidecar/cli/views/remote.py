"""A running sidecar, as `top` and `env` reach it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

import click
import httpx
import msgspec
from yarl import URL

from sidecar.core import events

T = TypeVar("T")
AnyEvent = (
    events.Queued | events.Admitted | events.Retrying | events.FellBack
    | events.CircuitChanged | events.Stalled | events.CacheBroke | events.Finished
)  # fmt: skip

DEFAULT_URL = "http://127.0.0.1:8787"
TIMEOUT = 5

_decode_event = msgspec.json.Decoder(AnyEvent).decode


class Listing(msgspec.Struct, Generic[T]):
    data: list[T]


def _base_url(ctx: click.Context, param: click.Parameter, value: str) -> str:
    try:
        url = URL(value if "://" in value else f"http://{value}")
    except ValueError as error:
        raise click.BadParameter(str(error)) from None
    if url.scheme not in ("http", "https") or not url.host:
        raise click.BadParameter(f"expected an address such as {DEFAULT_URL}")
    return str(url.with_user(None).with_query(None).with_fragment(None)).rstrip("/").removesuffix("/ui")


url_option = click.option(
    "--url",
    default=DEFAULT_URL,
    envvar="SIDECAR_URL",
    show_default=True,
    show_envvar=True,
    callback=_base_url,
    help="The sidecar's data port. SIDECAR_TOKEN is presented if it is set.",
)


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
            for line in _lines(response):
                if line.startswith("data:"):
                    yield _decode_event(line.removeprefix("data:"))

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


def _lines(response: httpx.Response) -> Iterator[str]:
    """Unlike `iter_lines`, this does not split at the Unicode line separators that JSON may hold."""
    rest = ""
    for chunk in response.iter_text():
        *lines, rest = (rest + chunk).split("\n")
        yield from lines
