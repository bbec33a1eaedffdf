"""Telling the API and the operation from a path."""

from functools import lru_cache

from sidecar.core.api import Api, Operation
from sidecar.wire.dialects import DIALECTS
from sidecar.wire.request import Endpoint


@lru_cache(maxsize=256)
def endpoint_for(method: str, path: str, default_api: Api) -> Endpoint:
    """`path` is what follows the provider's id, or a whole `/v1/...` path."""
    if method == "POST":
        for dialect in DIALECTS.values():
            if endpoint := dialect.endpoint(path):
                return endpoint
    return Endpoint(path=path, api=default_api, operation=Operation.OTHER, method=method)
