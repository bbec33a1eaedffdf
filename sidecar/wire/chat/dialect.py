"""Chat Completions, as the rest of the layer sees it."""

from sidecar.wire.chat import errors, requests
from sidecar.wire.chat.events import ChatWatcher
from sidecar.wire.dialect import Dialect
from sidecar.wire.endings import name_model

CHAT = Dialect(
    endpoint=requests.endpoint,
    path=requests.ENDINGS.path,
    output_limits=(("max_completion_tokens",), ("max_tokens",)),
    address=name_model,
    overrides=requests.overrides,
    pinned_by=requests.pinned_by,
    watcher=ChatWatcher,
    error_body=errors.error_body,
    error_event=errors.error_event,
)
