"""APIs whose paths differ only in their ending, and whose bodies name the model."""

from collections.abc import Mapping

from sidecar.catalog.target import Target
from sidecar.core.api import Api, Operation
from sidecar.wire.members import Changes, settings
from sidecar.wire.request import Endpoint, Request, Variant


class Endings:
    def __init__(self, api: Api, endings: Mapping[str, tuple[Operation, Variant | None]]) -> None:
        self._api = api
        self._endings = endings
        self._paths = {meaning: ending for ending, meaning in endings.items()}

    def endpoint(self, path: str, model: str | None = None) -> Endpoint | None:
        for ending, (operation, variant) in self._endings.items():
            if path.removesuffix("/").endswith(ending):
                return Endpoint(path=path, api=self._api, operation=operation, variant=variant, model=model)
        return None

    def path(self, target: Target, operation: Operation, variant: Variant | None, stream: bool) -> str:
        return self._paths[operation, variant]


def name_model(request: Request, target: Target) -> Changes:
    named = request.model == target.model and request.endpoint.model is None
    return {} if named else settings(model=target.model)
