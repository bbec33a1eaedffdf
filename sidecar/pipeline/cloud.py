"""The sidecar's own identity at AWS, Google Cloud and Azure, through each vendor's library."""

import asyncio
import re
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from multidict import CIMultiDict

from sidecar.catalog.target import Channel, Cloud
from sidecar.core.refusal import Reason, Refusal

Signer = Callable[[Channel, str, str, CIMultiDict[str], bytes], None]
Source = Callable[[], Signer]  # blocks; the library behind it renews a credential minutes before it expires

KEEP_SIGNER = 60
KEEP_FAILURE = 2
PATIENCE = 30

_NAMES_AND_EXTRAS = {
    Cloud.BEDROCK: ("AWS", "aws"),
    Cloud.VERTEX: ("Google Cloud", "google"),
    Cloud.AZURE: ("Azure", "azure"),
}
_AWS_HOST = re.compile(r"(bedrock-mantle|bedrock)[a-z-]*\.([a-z]{2,4}(?:-[a-z]+)+-\d+)\.")
_GOOGLE_SCOPES = ("https://www.googleapis.com/auth/cloud-platform",)
_AZURE_SCOPE = "https://cognitiveservices.azure.com/.default"


class CloudIdentity:
    def __init__(self, environ: Mapping[str, str], clock: Callable[[], float] = time.monotonic) -> None:
        self._openers: dict[Cloud, Callable[[], Source]] = {
            Cloud.BEDROCK: partial(_aws, environ),
            Cloud.VERTEX: _google,
            Cloud.AZURE: _azure,
        }
        self._clock = clock
        self._sources: dict[Cloud, Source] = {}
        self._lookups: dict[Cloud, asyncio.Task[Signer | str]] = {}  # a signer, or why there is none
        self._stale_at: dict[Cloud, float] = {}

    async def sign(
        self, channel: Channel, method: str, url: str, headers: CIMultiDict[str], body: bytes
    ) -> None:
        """Add the cloud's headers in place. Concurrent calls share one look-up."""
        cloud = channel.cloud
        assert cloud
        lookup = self._lookups.get(cloud)
        if lookup is None or (lookup.done() and self._clock() >= self._stale_at[cloud]):
            lookup = self._lookups[cloud] = asyncio.create_task(self._look_up(cloud))
        signer = await asyncio.shield(lookup)
        if isinstance(signer, str):
            raise Refusal(Reason.NO_CREDENTIAL, f"Provider {channel.provider} has no key, and {signer}")
        signer(channel, method, url, headers, body)

    async def _look_up(self, cloud: Cloud) -> Signer | str:
        name, extra = _NAMES_AND_EXTRAS[cloud]
        result: Signer | str
        try:
            result = await asyncio.wait_for(asyncio.to_thread(self._fetch, cloud), PATIENCE)
        except ImportError:
            result = f"using the sidecar's {name} identity needs `pip install 'llm-sidecar[{extra}]'`."
        except Exception as error:  # the libraries share no base class, and their texts can quote a secret
            result = f"the sidecar could not get an identity from {name} ({type(error).__name__})."
        self._stale_at[cloud] = self._clock() + (KEEP_FAILURE if isinstance(result, str) else KEEP_SIGNER)
        return result

    def _fetch(self, cloud: Cloud) -> Signer:
        """A source that fails is forgotten, so that a mended key file is read again."""
        source = self._sources.pop(cloud, None) or self._openers[cloud]()
        signer = source()
        self._sources[cloud] = source
        return signer


def _aws(environ: Mapping[str, str]) -> Source:
    from botocore.credentials import EnvProvider
    from botocore.exceptions import NoCredentialsError
    from botocore.session import Session

    credentials = EnvProvider(environ).load() or Session().get_credentials()
    if credentials is None:
        raise NoCredentialsError
    return lambda: partial(_sign_v4, credentials.get_frozen_credentials())


def _sign_v4(
    credentials: object, channel: Channel, method: str, url: str, headers: CIMultiDict[str], body: bytes
) -> None:
    from botocore.auth import SigV4Auth
    from botocore.awsrequest import AWSRequest

    host = _AWS_HOST.search(urlsplit(url).netloc)
    service, region = host.groups() if host else ("bedrock", channel.region or "us-east-1")
    covered = {name: ",".join(headers.getall(name)) for name in headers if name.lower().startswith("x-amz")}
    request = AWSRequest(method, url, covered, body)
    SigV4Auth(credentials, service, region).add_auth(request)
    headers.update(request.headers.items())


def _google() -> Source:
    import google.auth
    from google.auth.transport.requests import Request

    credentials: Any = google.auth.default(_GOOGLE_SCOPES)[0]
    transport = partial(Request(), timeout=PATIENCE)

    def source() -> Signer:
        if not credentials.valid:
            credentials.refresh(transport)
        added: dict[str, str] = {}
        credentials.apply(added)
        return partial(_add_headers, added)

    return source


def _azure() -> Source:
    from azure.identity import DefaultAzureCredential

    credential = DefaultAzureCredential()
    return lambda: partial(
        _add_headers, {"authorization": f"Bearer {credential.get_token(_AZURE_SCOPE).token}"}
    )


def _add_headers(
    added: Mapping[str, str], channel: Channel, method: str, url: str, headers: CIMultiDict[str], body: bytes
) -> None:
    headers.update(added)
