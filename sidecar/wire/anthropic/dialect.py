"""Messages, as the rest of the layer sees it."""

from sidecar.wire.anthropic import errors, paths, requests
from sidecar.wire.anthropic.events import AnthropicWatcher
from sidecar.wire.dialect import Dialect

ANTHROPIC = Dialect(
    endpoint=paths.endpoint,
    path=paths.path,
    version="/v1",
    headers=requests.headers,
    output_limits=(("max_tokens",),),
    address=paths.address,
    overrides=requests.overrides,
    pinned_by=requests.pinned_by,
    changes_state=requests.changes_state,
    watcher=AnthropicWatcher,
    error_body=errors.error_body,
    error_event=errors.error_event,
)
