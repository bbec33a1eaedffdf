"""The most that an attempt could cost."""

from sidecar.catalog.pricing import Pricer
from sidecar.catalog.target import Target
from sidecar.core.bounded import Recent
from sidecar.core.refusal import Reason, Refusal
from sidecar.core.usage import Metering, Usage
from sidecar.pipeline.call import Call
from sidecar.wire.state import pinned_by

FEWEST_BYTES_PER_TOKEN = 2


class Estimator:
    def __init__(self, pricer: Pricer) -> None:
        self._pricer = pricer
        self._dearest = Recent[tuple[str, str], float](1024)

    def worst_case(self, call: Call, target: Target) -> float:
        """A request's size does not bound a prompt that names files or stored state. For those, and until
        a model's first bill, the whole context window is assumed."""
        dearest = self._dearest.get((target.channel.provider, target.model))
        limits, request = target.capabilities, call.request
        is_bounded = dearest is not None and pinned_by(request) is None
        prompt = call.size // FEWEST_BYTES_PER_TOKEN if is_bounded else limits.context_window
        output = target.overrides.max_output_tokens or request.max_output_tokens or limits.max_output_tokens
        plain = self._pricer.cost(target, Metering(usage=Usage(input=prompt, output=output)))
        if plain is None:
            raise Refusal(
                Reason.BUDGET_EXCEEDED,
                f"A budget is set, and {target.channel.provider}/{target.model} has no known price. "
                "Give it one under `models` in the config: `price: {input: ..., output: ...}`, "
                "in USD per million tokens.",
            )
        written = self._pricer.cost(target, Metering(usage=Usage(cache_write=prompt, output=output)))
        return max(plain, written or 0, dearest or 0)

    def learn(self, target: Target, usd: float) -> None:
        model = target.channel.provider, target.model
        self._dearest.put(model, max(usd, self._dearest.get(model, 0)))
