"""Where Gemini keeps thought signatures."""

import base64
import re

from sidecar.wire.translation.host import Host, Signatures
from sidecar.wire.values import Json, obj, objects

FOREIGN_CALL = base64.b64encode(b"skip_thought_signature_validator").decode()
"""What Gemini accepts as the signature of a call that it did not make."""


def _hand_over(contents: list[Json], host: Host) -> list[Json]:
    for part in (part for content in contents for part in objects(content.get("parts"))):
        for key in part.keys() & {"thoughtSignature", "thought_signature"}:
            if host.claim(part, key):
                continue
            if "functionCall" in part or "function_call" in part:
                part[key] = FOREIGN_CALL
            else:
                del part[key]
    return contents


def _seal_answer(event: Json, host: Host) -> None:
    for candidate in objects(event.get("candidates")):
        for part in objects(obj(candidate.get("content")).get("parts")):
            if "thoughtSignature" in part:
                host.seal(part, "thoughtSignature")


GEMINI = Signatures(
    history="contents",
    hand_over=_hand_over,
    signs=re.compile(rb'"thoughtSignature"'),
    seal_answer=_seal_answer,
)
