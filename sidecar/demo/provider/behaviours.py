"""What the fake provider does when it has no script. Behaviours wrap one another through `then`."""

import random
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from sidecar.core.api import Api
from sidecar.demo.provider.received import Received
from sidecar.demo.provider.script import FAULTS_BEFORE_OUTPUT, Error, Problem, Reply, Step

Behaviour = Callable[[Received], Step]
OVERLOADED = Error(Problem.OVERLOADED)


def always(step: Step) -> Behaviour:
    return lambda request: step


healthy = always(Reply())


def by_model(behaviours: Mapping[str, Behaviour], then: Behaviour = healthy) -> Behaviour:
    return lambda request: behaviours.get(request.model, then)(request)


def flaky(
    rate: float, faults: Sequence[Step] = FAULTS_BEFORE_OUTPUT, *, seed: int = 0, then: Behaviour = healthy
) -> Behaviour:
    """Fail that share of the requests, with one of the faults."""
    dice = random.Random(seed)
    return lambda request: dice.choice(faults) if dice.random() < rate else then(request)


def outage(seconds: float, *, after: float = 0, then: Behaviour = healthy) -> Behaviour:
    """Be overloaded for `seconds`, starting `after` seconds from now."""
    start = time.monotonic() + after
    return lambda request: OVERLOADED if start <= request.at < start + seconds else then(request)


def rate_limited(limit: int, per: float = 60, *, then: Behaviour = healthy) -> Behaviour:
    """A bucket of `limit` requests that refills steadily over `per` seconds, and says so in headers."""
    level, measured, per_request = float(limit), time.monotonic(), per / limit

    def behave(request: Received) -> Step:
        nonlocal level, measured
        level = min(limit, level + (request.at - measured) / per_request)
        measured = request.at
        if level >= 1:
            level -= 1
            step = then(request)
        else:
            step = Error(Problem.RATE_LIMIT, retry_after=(1 - level) * per_request)
        headers = _bucket_headers(request.api, limit, int(level), (limit - level) * per_request)
        return replace(step, headers={**headers, **step.headers})

    return behave


def _bucket_headers(api: Api, limit: int, remaining: int, full_in: float) -> dict[str, str]:
    match api:
        case Api.OPENAI_CHAT | Api.OPENAI_RESPONSES:
            name, reset = "x-ratelimit-{}-requests", f"{full_in:.3f}s"
        case Api.ANTHROPIC:
            full_at = datetime.now(UTC) + timedelta(seconds=full_in)
            name, reset = "anthropic-ratelimit-requests-{}", f"{full_at:%Y-%m-%dT%H:%M:%SZ}"
        case _:
            return {}
    return {
        name.format("limit"): str(limit),
        name.format("remaining"): str(remaining),
        name.format("reset"): reset,
    }
