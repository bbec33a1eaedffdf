"""Following a Converse answer."""

import re

from sidecar.core.usage import Metering, Usage
from sidecar.wire.counts import served_tier
from sidecar.wire.framing.base import Event
from sidecar.wire.values import Json, count, label, obj, objects
from sidecar.wire.watcher import Watcher

EXCEPTION_SIGN = re.compile(rb":e(?:xception-type|rror-code)")


class ConverseWatcher(Watcher):
    signs = (re.compile(rb"Stop(?<=messageStop)"), re.compile(rb"metadata"), EXCEPTION_SIGN)

    def __init__(self) -> None:
        self._metadata: Json = {}
        self._stop_reason: object = None

    def see_object(self, name: str, event: Json) -> None:
        if name == "contentBlockDelta" or (name == "contentBlockStart" and event.get("start")):
            self.output_began = True
        elif name == "messageStop":
            self._stop_reason = event.get("stopReason")
            self.complete = True
        elif name == "metadata":
            self._metadata = event

    def see_answer(self, answer: Json) -> None:
        self._metadata = answer
        self._stop_reason = answer.get("stopReason")
        if is_error(answer):
            self.error = answer

    def sdk_raises_on(self, event: Event) -> bool:
        return event.is_error

    def metering(self) -> Metering:
        usage = obj(self._metadata.get("usage"))
        write = count(usage.get("cacheWriteInputTokens"))
        hours = [detail for detail in objects(usage.get("cacheDetails")) if detail.get("ttl") == "1h"]
        counts = Usage(
            count(usage.get("inputTokens")),
            count(usage.get("cacheReadInputTokens")),
            write,
            count(usage.get("outputTokens")),
        )
        return Metering(
            usage=counts if "inputTokens" in usage else None,
            cache_write_1h=min(sum(count(detail.get("inputTokens")) for detail in hours), write),
            reports_caching="cacheReadInputTokens" in usage,
            multi_step=bool(usage.get("serverToolUsage")),
            tier=served_tier(obj(self._metadata.get("serviceTier")).get("type")),
            finish_reason=label(self._stop_reason),
        )


def is_error(answer: Json) -> bool:
    return bool(answer.get("error") or answer.get("__type")) or answer.keys() in ({"message"}, {"Message"})
