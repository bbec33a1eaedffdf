"""A configured model's overrides, as changes to a request in the target's API."""

from sidecar.catalog.target import NO_OVERRIDES, Target
from sidecar.wire.dialects import DIALECTS
from sidecar.wire.members import Changes, Fields


def override_fields(target: Target, fields: Fields) -> Changes:
    if target.overrides is NO_OVERRIDES:
        return {}
    return DIALECTS[target.api].overrides(target, fields)
