"""Base URLs, in the form that each API's SDK takes them."""

import re
from collections.abc import Mapping
from itertools import takewhile

from sidecar.catalog.target import Cloud
from sidecar.config.fields import checked_base_url
from sidecar.core.api import Api

_BEDROCK_HOST = re.compile(
    r"https://(?:[\w-]+\.)?bedrock-runtime(?:-fips)?\.([\w-]+)\.(?:vpce\.)?amazonaws\.com$"
)
_VERTEX_HOST = re.compile(r"https://([\w-]+)-aiplatform\.googleapis\.com(?:/|$)")
_REGION_VARIABLES = {"AWS_REGION": Cloud.BEDROCK, "GOOGLE_CLOUD_LOCATION": Cloud.VERTEX}
_OPENAI_STYLE = (Api.OPENAI_CHAT, Api.OPENAI_RESPONSES)


class UnknownAddress(Exception):
    """The message says what to set."""


def normalised(url: str, api: Api, cloud: Cloud | None = None) -> str:
    if cloud is Cloud.AZURE and re.fullmatch(r"\w+://[^/]+(/openai)?", url):
        url = f"{url.removesuffix('/openai')}/openai/v1"
    return re.sub("/[vV]1$", "", url) if api is Api.ANTHROPIC else url


def for_other_api(url: str, own: Api, other: Api) -> str:
    """The same server's address for an API that it is not listed with."""
    return f"{url}/v1" if own is Api.ANTHROPIC and other in _OPENAI_STYLE else normalised(url, other)


def moved(addresses: Mapping[Api, str], main: Api, url: str, cloud: Cloud | None) -> dict[Api, str]:
    """Put a provider's main API at `url`, and its others where they were relative to that one."""
    url = normalised(url, main, cloud)
    columns = zip(*(address.split("/") for address in addresses.values()), strict=False)
    root = "/".join(column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns))
    tail = addresses.get(main, "").removeprefix(root)
    if not addresses or not url.endswith(tail):
        return {api: for_other_api(url, main, api) for api in (main, *addresses)}
    return {api: url.removesuffix(tail) + address.removeprefix(root) for api, address in addresses.items()}


def filled(template: str, environ: Mapping[str, str]) -> str:
    """Complete an address such as `https://bedrock-runtime.{AWS_REGION}.amazonaws.com`."""
    if template == "{AZURE_OPENAI_ENDPOINT}":
        return _azure_endpoint(environ)

    def value_of(found: re.Match[str]) -> str:
        value = region_of(_REGION_VARIABLES.get(found[1]), "", environ) or environ.get(found[1], "")
        if not re.fullmatch(r"[\w-]+", value, re.ASCII):
            raise UnknownAddress(f"set {found[1]} to a plain name")
        return value

    return re.sub(r"\{(\w+)\}", value_of, template).replace("//global-aiplatform.", "//aiplatform.")


def _azure_endpoint(environ: Mapping[str, str]) -> str:
    url = environ.get("AZURE_OPENAI_BASE_URL") or environ.get("AZURE_OPENAI_ENDPOINT")
    if not url and environ.get("AZURE_OPENAI_RESOURCE_NAME"):
        url = filled("https://{AZURE_OPENAI_RESOURCE_NAME}.openai.azure.com", environ)
    try:
        return normalised(checked_base_url((url or "").strip()), Api.OPENAI_CHAT, Cloud.AZURE)
    except ValueError:
        raise UnknownAddress(
            "set AZURE_OPENAI_ENDPOINT to the resource's URL, without a key or query"
        ) from None


def region_of(cloud: Cloud | None, url: str, environ: Mapping[str, str]) -> str | None:
    if cloud is Cloud.BEDROCK:
        named = bedrock_region(url) or environ.get("AWS_REGION") or environ.get("AWS_DEFAULT_REGION")
        return named or "us-east-1"
    if cloud is Cloud.VERTEX:
        if url.startswith("https://aiplatform.googleapis.com"):
            return "global"
        host = _VERTEX_HOST.match(url)
        return host[1] if host else environ.get("GOOGLE_CLOUD_LOCATION") or "global"
    return None


def bedrock_region(url: str) -> str | None:
    """Return None unless the address is Amazon's own."""
    return host[1] if (host := _BEDROCK_HOST.match(url)) else None
