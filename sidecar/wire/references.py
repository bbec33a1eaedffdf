"""Finding the places where a request refers to something that its provider stores."""

from collections import deque
from collections.abc import Callable, Collection

from sidecar.wire.members import Fields
from sidecar.wire.values import Json, decode


def first_set(fields: Fields, *names: str) -> str | None:
    return next((name for name in names if decode(fields.get(name))), None)


def first_key(item: Json, *names: str) -> str | None:
    return next((name for name in names if item.get(name)), None)


def find_reference(
    fields: Fields, through: Collection[str], refers: Callable[[Json], str | None]
) -> str | None:
    """Return the path of a key that `refers` picks.

    Only members named in `through` are entered, so a tool's arguments or schema are never mistaken for one.
    """
    queue = deque((name, decode(value)) for name, value in fields.items() if name in through)
    while queue:
        path, value = queue.popleft()
        if type(value) is list:
            queue.extend((f"{path}[{index}]", item) for index, item in enumerate(value))
        elif type(value) is dict:
            if key := refers(value):
                return f"{path}.{key}"
            queue.extend((f"{path}.{name}", item) for name, item in value.items() if name in through)
    return None
