"""Responses, as the rest of the layer sees it."""

from sidecar.wire.chat.errors import error_body
from sidecar.wire.dialect import Dialect
from sidecar.wire.endings import name_model
from sidecar.wire.responses import errors, requests
from sidecar.wire.responses.events import ResponsesWatcher

RESPONSES = Dialect(
    endpoint=requests.ENDINGS.endpoint,
    path=requests.ENDINGS.path,
    output_limits=(("max_output_tokens",),),
    address=name_model,
    overrides=requests.overrides,
    pinned_by=requests.pinned_by,
    changes_state=requests.changes_state,
    watcher=ResponsesWatcher,
    error_body=error_body,
    error_event=errors.error_event,
)
