"""Following generated content."""

import re

from sidecar.core.usage import Metering
from sidecar.wire.counts import tools_used
from sidecar.wire.gemini.usage import has_counts, read_usage
from sidecar.wire.values import Json, label, obj, objects
from sidecar.wire.watcher import ERROR_SIGN, Watcher

_NOT_OUTPUT = ("thought", "thoughtSignature")


class GeminiWatcher(Watcher):
    signs = (re.compile(rb'Reason"'), re.compile(rb'Queries"'), ERROR_SIGN)
    running_total = b"TokenCount"

    def __init__(self) -> None:
        self._usage: Json = {}
        self._names: Json = {}  # the latest chunk that names the answer
        self._finish_reason: str | None = None
        self._searches = 0

    def see_object(self, name: str, event: Json) -> None:
        if event.get("error"):
            self.error = event
        if has_counts(usage := obj(event.get("usageMetadata"))):
            self._usage = usage
        if "modelVersion" in event:
            self._names = event
        self._finish(obj(event.get("promptFeedback")).get("blockReason"))
        for candidate in objects(event.get("candidates")):
            self._finish(candidate.get("finishReason"))
            queries = obj(candidate.get("groundingMetadata")).get("webSearchQueries")
            if type(queries) is list:
                self._searches = max(self._searches, len(queries))
            if not self.output_began:
                self.output_began = any(map(_is_output, objects(obj(candidate.get("content")).get("parts"))))

    def metering(self) -> Metering:
        metering = read_usage(self._usage)
        metering.server_tools = tools_used(web_search=self._searches)
        metering.model = label(self._names.get("modelVersion"))
        metering.response_id = label(self._names.get("responseId"))
        metering.finish_reason = self._finish_reason
        return metering

    def _finish(self, value: object) -> None:
        reason = label(value)
        if reason and not reason.endswith("_UNSPECIFIED"):
            self._finish_reason = reason
            self.complete = True


def _is_output(part: Json) -> bool:
    return any(value for name, value in part.items() if name not in _NOT_OUTPUT)
