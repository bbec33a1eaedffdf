"""What an API's package must tell about an answer as it goes by."""

import re
from abc import ABC, abstractmethod
from typing import ClassVar

from sidecar.core.usage import Metering
from sidecar.wire.framing.base import Event
from sidecar.wire.values import Json, decode_object

# A key or an event named `error`. Inside a JSON string a quote is escaped, so text seldom matches.
ERROR_SIGN = re.compile(rb'rror(?:[:\r\n]|"(?!\s*+:\s*+null))')


class Watcher(ABC):
    """Follows one answer.

    Once output has begun, it is shown only the events in which one of its `signs` occurs. Each sign
    starts with plain text, for which `re` scans ten times faster than for a choice of patterns.
    """

    signs: ClassVar[tuple[re.Pattern[bytes], ...]]
    running_total: ClassVar[bytes] = b""  # marks usage that every event repeats, so only the last is read

    output_began = False
    complete = False
    error: Json | None = None  # set by an event that reports one; the reader takes it away

    def see(self, event: Event) -> None:
        self.see_object(event.name, decode_object(event.data))

    @abstractmethod
    def see_object(self, name: str, event: Json) -> None:
        """Take in one event of a stream."""

    def see_answer(self, answer: Json) -> None:
        """Take in an answer that was not streamed."""
        self.see_object("", answer)

    def sdk_raises_on(self, event: Event) -> bool:
        """Tell whether the API's own SDK raises when it reads this event, which reports an error."""
        is_data = bool(event.name) or not event.is_error  # rather than a field that SSE does not define
        return is_data and bool(decode_object(event.data).get("error"))

    def is_extra(self) -> bool:
        """Tell whether the last event is there only because the sidecar asked for it."""
        return False

    @abstractmethod
    def metering(self) -> Metering: ...
