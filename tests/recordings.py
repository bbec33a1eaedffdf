"""Real exchanges with providers, from the folder of JSON Lines files that `SIDECAR_RECORDINGS` names."""

import base64
import json
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

import pytest

from sidecar.core.usage import Usage

ERROR_THAT_SDKS_SKIP = "openai-chat-052"  # so the sidecar adds one that they raise
ERRORS_IN_STREAMS = {f"openai-chat-{number}" for number in ("052", "062", "065", "181")}


@dataclass(frozen=True)
class Recording:
    id: str
    provider: str
    method: str
    url: SplitResult
    request_headers: dict
    request: bytes
    status: int
    headers: dict
    answer: bytes
    stream: bool
    usage: Usage | None
    billed_usd: float | None


@cache
def recordings() -> list[Recording]:
    """Skips the calling test when there are none."""
    folder = os.environ.get("SIDECAR_RECORDINGS")
    if not folder:
        pytest.skip("SIDECAR_RECORDINGS is not set")
    files = sorted(Path(folder).glob("*.jsonl"))
    assert files, f"no recordings in {folder}"
    return [_read(json.loads(line)) for file in files for line in file.read_bytes().splitlines()]


def in_pieces(data, random):
    """Cut anywhere: inside characters, line endings and frames."""
    pieces = []
    at = 0
    while at < len(data):
        size = random.randint(1, random.choice((3, 60, 1_000, 20_000)))
        pieces.append(data[at : at + size])
        at += size
    return pieces


def _read(line):
    request, response = line["request"], line["response"]
    encoded = response.get("body_base64")
    return Recording(
        id=line["id"],
        provider=line["provider"],
        method=request["method"],
        url=urlsplit(request["url"]),
        request_headers=request["headers"],
        request=request["body"].encode(),
        status=response["status"],
        headers=response["headers"],
        answer=base64.b64decode(encoded) if encoded else response["body"].encode(),
        stream=line["stream"],
        usage=line["usage"] and Usage(**line["usage"]),
        billed_usd=line["billed_usd"],
    )
