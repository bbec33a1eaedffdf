"""The page at `/ui`: static files that draw what `/status`, `/calls` and `/events` say."""

from functools import cache
from importlib.resources import files

from aiohttp import web

CONTENT_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}

POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",  # the browser itself refuses to parse a string as markup
)

HEADERS = {
    "Content-Security-Policy": "; ".join(POLICY),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",  # the address may hold the token
    "Cache-Control": "no-store",
}


def page_response(path: str) -> web.Response | None:
    """Return the page or one of its files; None for any other path."""
    asset = _assets().get(path)
    if asset is None:
        return None
    body, content_type = asset
    return web.Response(body=body, content_type=content_type, charset="utf-8", headers=HEADERS)


@cache
def _assets() -> dict[str, tuple[bytes, str]]:
    assets = {
        f"/ui/{file.name}": (file.read_bytes(), content_type)
        for file in (files(__package__) / "static").iterdir()
        if (content_type := CONTENT_TYPES.get(file.name.rpartition(".")[2]))
    }
    assets["/ui"] = assets["/ui/"] = assets.pop("/ui/index.html")
    return assets
