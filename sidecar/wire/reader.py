"""The interface through which the relay sees an answer."""

from abc import ABC, abstractmethod

from sidecar.core.failure import Failure
from sidecar.core.refusal import Refusal
from sidecar.core.usage import Metering


class AnswerReader(ABC):
    """Turns the bytes of a 2xx answer into the bytes for the client, and watches them go by."""

    # False: `finish` returns the whole answer, and `feed` nothing. The first bytes can overrule the label.
    streamed: bool = True
    content_type: str | None = None  # set where the client's differs from the provider's
    output_began: bool = False
    progress: int = 0  # grows whenever `feed` sees more than pings and comments
    complete: bool = False  # the API's own sign of a whole answer was seen
    failure: Failure | None = None  # an error inside the answer or, after `finish`, an early end

    @abstractmethod
    def feed(self, chunk: bytes) -> bytes:
        """Return whole events only, so that an error event can always follow them."""

    @abstractmethod
    def finish(self) -> bytes:
        """Return what is left once the provider's body has ended. A torn last event is dropped."""

    @abstractmethod
    def error_event(self, error: Refusal) -> bytes:
        """Return the event that makes the client's SDK raise; nothing, if it has had one already."""

    @abstractmethod
    def metering(self) -> Metering:
        """Return what has been reported so far. Valid at any time, also after a break."""
