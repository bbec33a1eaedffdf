"""The log: one call record a line, as JSON."""

import os
import select
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from sidecar.config.errors import ConfigError
from sidecar.core.record import CallRecord
from sidecar.telemetry.outbox import Outbox, Undelivered

STDOUT = 1
MAX_WAITING_RECORDS = 4096
MAX_LINE_BYTES = 1 << 20
RECORD_START = b'{"version":'

_decode = msgspec.json.Decoder(CallRecord).decode
_Fields = dict[str, Any]


def read_records(file: BinaryIO, *, damaged: Callable[[], None] = lambda: None) -> Iterator[CallRecord]:
    """Skips foreign lines, and whatever precedes a record on its line, such as kubectl's prefix.

    `damaged` is called for each line on which a record seems to be lost.
    """
    for line in iter(partial(file.readline, MAX_LINE_BYTES), b""):
        if record := _record_at(line, line.find(b"{")):
            yield record
        elif RECORD_START in line or b'"outcome"' in line:
            damaged()
            if record := _record_at(line, line.rfind(RECORD_START)):
                yield record


def _record_at(line: bytes, start: int) -> CallRecord | None:
    if start < 0:
        return None
    try:
        try:
            return _decode(line[start:])
        except msgspec.ValidationError:
            return _completed(msgspec.json.decode(line[start:], type=_Fields))
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None


def _completed(fields: _Fields) -> CallRecord:
    """A log pipeline may drop fields or fill them with nulls, and the call's cost must still count."""
    call = {"provider": "unknown", "model": "unknown"} | _given(fields)
    route = {"provider": call["provider"], "model": call["model"]}
    call["attempts"] = [route | _given(each) for each in msgspec.convert(call.get("attempts", []), list)]
    if "cache_break" in call:
        call["cache_break"] = {"where": None, "tokens": 0, "cost_usd": None} | _given(call["cache_break"])
    return msgspec.convert(call, CallRecord)


def _given(fields: object) -> _Fields:
    return {
        name: _given(value) if isinstance(value, dict) else value
        for name, value in msgspec.convert(fields, _Fields).items()
        if value is not None
    }


def open_log(destination: str) -> Outbox[CallRecord]:
    try:
        file = LogFile(None if destination == "-" else Path(destination))
    except OSError as error:
        raise ConfigError(f"Cannot open the log {destination}: {error.strerror}.") from None
    return Outbox("the log", file, capacity=MAX_WAITING_RECORDS, batch=256, pause=0.005)


class LogFile:
    """Appends to a path, whichever file it names at the time, or without a path to standard output."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._torn = False
        self._descriptor = self._open(path) if path else STDOUT

    def deliver(self, records: list[CallRecord]) -> None:
        lines = bytearray()
        for record in records:
            with suppress(UnicodeEncodeError):
                lines += msgspec.json.encode(record) + b"\n"
        lost = len(records) - lines.count(b"\n")
        try:
            self._follow_rotation()
            if self._torn:
                self._write(bytearray(b"\n"))
            self._write(lines)
        except OSError as error:
            raise Undelivered(str(error), lost + lines.count(b"\n")) from None
        if lost:
            raise Undelivered("a record holds text that is not Unicode", lost)

    def close(self) -> None:
        if self._path:
            os.close(self._descriptor)

    def _write(self, unwritten: bytearray) -> None:
        while unwritten:
            try:
                written = os.write(self._descriptor, unwritten)
            except BlockingIOError:  # a parent process may have made our standard output non-blocking
                select.select([], [self._descriptor], [])
                continue
            self._torn = not unwritten.endswith(b"\n", 0, written)
            del unwritten[:written]

    def _follow_rotation(self) -> None:
        if self._path is None:
            return
        with suppress(FileNotFoundError):
            if os.path.samestat(self._path.stat(), os.fstat(self._descriptor)):
                return
        rotated, self._descriptor = self._descriptor, self._open(self._path)
        os.close(rotated)

    def _open(self, path: Path) -> int:
        # Opened for reading too: to see the last byte, and so that a named pipe does not wait for a reader.
        descriptor = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600)
        self._torn = False
        if path.is_file() and os.fstat(descriptor).st_size:
            os.lseek(descriptor, -1, os.SEEK_END)
            self._torn = os.read(descriptor, 1) != b"\n"
        return descriptor
