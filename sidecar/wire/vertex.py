"""Where Vertex AI keeps its publishers' models."""

from urllib.parse import quote

from sidecar.catalog.target import Channel


def model_path(channel: Channel, publisher: str, model: str) -> str:
    """Leave out what the base URL has already. Without a project, this is the path for API keys."""
    path = f"/models/{quote(model, safe='@')}"
    if "/publishers/" not in channel.base_url:
        path = f"/publishers/{publisher}{path}"
    if channel.project and "/projects/" not in channel.base_url:
        path = f"/projects/{quote(channel.project, safe=':')}/locations/{channel.region or 'global'}{path}"
    return path
