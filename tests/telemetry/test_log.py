import errno
import io
import os
import stat
import threading
import tracemalloc

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidecar.config.errors import ConfigError
from sidecar.telemetry import log as log_module
from sidecar.telemetry.log import MAX_LINE_BYTES, MAX_WAITING_RECORDS, read_records
from tests.programs.process import eventually
from tests.telemetry.samples import BREAK, record
from tests.telemetry.scraping import Scrape


@pytest.fixture
def path(tmp_path):
    return tmp_path / "calls.jsonl"


def line(call_id):
    return msgspec.json.encode(record(id=call_id))


def ids(content):
    return [call.id for call in read_records(io.BytesIO(content))]


def settle(telemetry, *call_ids):
    for call_id in call_ids:
        telemetry.settled(record(id=str(call_id)), None, None)


def dropped(telemetry):
    return Scrape(telemetry).total("telemetry_dropped_total", sink="log")


async def until(condition):
    def check():
        assert condition()

    await eventually(check)


async def test_a_record_is_readable_while_the_sidecar_runs_and_by_its_owner_alone(make_telemetry, path):
    settle(make_telemetry(log=path), "a")

    await until(lambda: path.read_bytes() == line("a") + b"\n")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_closing_writes_all_that_is_left_in_order(make_telemetry, path):
    telemetry = make_telemetry(log=path)
    settle(telemetry, *range(2000))
    telemetry.close()

    assert ids(path.read_bytes()) == [str(n) for n in range(2000)]


def test_a_dash_is_standard_output(make_telemetry, capfdbinary):
    telemetry = make_telemetry(log="-")
    settle(telemetry, "a")
    telemetry.close()

    assert capfdbinary.readouterr().out == line("a") + b"\n"


@pytest.mark.parametrize(
    ("name", "cause"), [("missing/calls.jsonl", "No such file"), (".", "Is a directory")]
)
def test_a_log_that_cannot_be_opened_says_why(make_telemetry, tmp_path, name, cause):
    with pytest.raises(ConfigError, match=f"Cannot open the log {tmp_path}.*{cause}"):
        make_telemetry(log=tmp_path / name)


@pytest.mark.parametrize(("left", "between"), [(b'{"version":1,"id":"to', b"\n"), (b"whole\n", b"")])
def test_writing_starts_on_a_fresh_line(make_telemetry, path, left, between):
    path.write_bytes(left)
    telemetry = make_telemetry(log=path)
    settle(telemetry, "a")
    telemetry.close()

    assert path.read_bytes() == left + between + line("a") + b"\n"


@pytest.mark.parametrize(
    "rotate",
    [
        lambda path: path.rename(f"{path}.1"),
        lambda path: (path.rename(f"{path}.1"), path.touch()),
        lambda path: path.unlink(),
        lambda path: os.truncate(path, 0),
    ],
    ids=["moved", "replaced", "deleted", "truncated"],
)
async def test_the_log_follows_its_rotation(make_telemetry, path, rotate):
    telemetry = make_telemetry(log=path)
    settle(telemetry, "old")
    await until(path.read_bytes)

    rotate(path)
    settle(telemetry, "new")
    telemetry.close()

    assert path.read_bytes() == line("new") + b"\n"


async def test_a_full_disk_loses_only_what_did_not_fit(make_telemetry, path, monkeypatch, caplog):
    room, write = len(line("a")) + 20, os.write

    def write_while_there_is_room(descriptor, data):
        if free := room - path.stat().st_size:
            return write(descriptor, data[:free])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(log_module.os, "write", write_while_there_is_room)
    telemetry = make_telemetry(log=path)
    settle(telemetry, "a", "b", "c")
    await until(lambda: dropped(telemetry) == 2)

    room = 1 << 20
    settle(telemetry, "d")
    telemetry.close()

    assert path.read_bytes().splitlines() == [line("a"), line("b")[:19], line("d")]
    assert caplog.text.count("No space left on device") == 1


def test_a_stuck_pipe_holds_up_no_call_and_what_it_misses_is_counted(make_telemetry, path):
    os.mkfifo(path)
    telemetry = make_telemetry(log=path)
    calls = 3 * MAX_WAITING_RECORDS
    settle(telemetry, *range(calls))

    kept = calls - int(dropped(telemetry))
    assert MAX_WAITING_RECORDS <= kept < 1.2 * MAX_WAITING_RECORDS
    with path.open("rb") as pipe:
        assert len(ids(b"".join(pipe.readline() for _ in range(kept)))) == kept
        settle(telemetry, "later")
        assert ids(pipe.readline()) == ["later"]


def test_a_stuck_log_does_not_prevent_the_exit(make_telemetry, path, monkeypatch, caplog):
    unstuck = threading.Event()
    monkeypatch.setattr("sidecar.telemetry.hub.FLUSH_SECONDS", 0.01)
    monkeypatch.setattr(log_module.LogFile, "deliver", lambda *_: unstuck.wait())
    telemetry = make_telemetry(log=path)
    settle(telemetry, "a")

    telemetry.close()
    unstuck.set()

    assert "Gave up waiting for the log" in caplog.text


def test_a_record_that_cannot_be_encoded_takes_no_other_with_it(make_telemetry, path):
    telemetry = make_telemetry(log=path)
    settle(telemetry, "a", "\udcff", "b")
    telemetry.close()

    assert ids(path.read_bytes()) == ["a", "b"]
    assert dropped(telemetry) == 1


@pytest.mark.parametrize("export", [True, False])
def test_excerpts_can_be_kept_out_of_the_log(make_telemetry, path, export):
    telemetry = make_telemetry(log=path)
    telemetry.export_excerpts = export
    telemetry.settled(record(cache_break=BREAK), None, None)
    telemetry.close()

    assert ("private" in path.read_text()) == export
    assert telemetry.calls.get("call-1").cache_break.excerpt == BREAK.excerpt


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"", b"\r\n"),
        (b"\xef\xbb\xbf", b"\n"),
        (b"[pod/agent-7d9/sidecar] 2027-01-04T10:00:01.123456789Z ", b"\n"),
        (b"demo-1  | ", b"\n\n"),
        (line("torn")[:50], b"\n"),
    ],
)
def test_records_are_read_however_they_were_collected(before, after):
    assert ids(before + line("a") + after + before + line("b")) == ["a", "b"]


@pytest.mark.parametrize(
    "foreign",
    [
        b"Listening on :8787",
        b'{"level":"info"}',
        b"[1]",
        b'{"id":"\xff"}',
        b'{"x":' + b"[" * 100_000,
        line("a")[:-1],
    ],
    ids=["text", "json", "list", "bytes", "deep", "torn"],
)
def test_foreign_lines_are_skipped(foreign):
    assert ids(b"\n".join([line("a"), foreign, line("b")])) == ["a", "b"]


@given(noise=st.lists(st.binary() | st.integers(0, len(line("x")) - 1).map(lambda end: line("x")[:end])))
def test_no_noise_hides_a_record_or_makes_one_up(noise):
    assert ids(b"".join(junk + b"\n" + line("a") + b"\n" for junk in noise)) == ["a"] * len(noise)


@pytest.mark.parametrize(
    ("content", "losses"),
    [(line("a"), 0), (b'{"level":"info"}', 0), (line("a")[:50], 1), (line("a")[50:], 1), (line("a") * 2, 1)],
    ids=["whole", "foreign", "head", "tail", "joined"],
)
def test_a_lost_record_is_reported(content, losses):
    reports = []
    list(read_records(io.BytesIO(content), damaged=lambda: reports.append(1)))
    assert len(reports) == losses


def test_a_giant_line_is_never_held_whole():
    content = io.BytesIO(b'{"x":"' + b"x" * (30 * MAX_LINE_BYTES) + b'"}\n' + line("a"))
    tracemalloc.start()
    found = [call.id for call in read_records(content)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert found == ["a"]
    assert peak < 4 * MAX_LINE_BYTES
