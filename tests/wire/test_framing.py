import json
from itertools import pairwise

import pytest
from botocore.eventstream import EventStreamBuffer
from hypothesis import given
from hypothesis import strategies as st

from sidecar.wire.framing import base, eventstream, sse
from sidecar.wire.framing.base import Event, FramingError
from sidecar.wire.framing.json_array import ArraySplitter
from tests.wire.support import bytewise

cuts = st.lists(st.integers(0, 400), max_size=12)
objects = st.lists(
    st.dictionaries(st.text('{}[]"\\,é', max_size=4), st.text('{}"\\\n😀', max_size=6)), max_size=4
)


def split(splitter, body, places):
    places = sorted({0, len(body), *(min(place, len(body)) for place in places)})
    blocks = [splitter.feed(body[a:b]) for a, b in pairwise(places)]
    return b"".join(blocks), [event for block in blocks for event in splitter.events(block)]


@given(objects, st.sampled_from(["\n", "\r\n", "\r"]), cuts)
def test_sse_gives_the_same_events_at_any_cut(values, newline, places):
    body = "".join(
        f": hi{newline}event: e{newline}data: {json.dumps(v)}{newline * 2}" for v in values
    ).encode()
    out, events = split(sse.SseSplitter(), body, places)
    assert out == body
    assert events == [Event("e", json.dumps(value).encode()) for value in values]


@given(objects, cuts)
def test_frames_give_the_same_events_at_any_cut(values, places):
    body = b"".join(eventstream.format_event(json.dumps(value).encode(), "e") for value in values)
    out, events = split(eventstream.FrameSplitter(), body, places)
    assert out == body
    assert events == [Event("e", json.dumps(value).encode()) for value in values]


@given(objects, st.sampled_from([None, 2]), cuts)
def test_an_array_gives_the_same_objects_at_any_cut(values, indent, places):
    body = json.dumps([{"nested": [value]} for value in [*values, {}]], indent=indent).encode()
    splitter = ArraySplitter()
    out, events = split(splitter, body, places)
    assert out + splitter.closing() == body
    assert [json.loads(event.data) for event in events] == json.loads(body)


def test_sse_fields_are_read_as_the_standard_says():
    body = b"\xef\xbb\xbfdata:a\ndata:  b\nid: 1\n\nevent: lost\n\ndata\n\n"
    assert list(sse.parse_events(body)) == [Event("", b"a\n b"), Event("", b"")]


@given(
    st.lists(
        st.sampled_from([b"event: a", b"event: error", b"data: 1", b"data: ", b"data:2", b": c", b"", b""])
    )
)
def test_sse_events_are_the_same_whatever_ends_their_lines(lines):
    assert list(sse.parse_events(b"\n".join(lines))) == list(sse.parse_events(b"\r\n".join(lines)))


def test_our_frames_are_read_by_botocore():
    buffer = EventStreamBuffer()
    buffer.add_data(eventstream.format_event(b"{}", "metadata") + eventstream.format_exception(b"1", "oops"))
    event, exception = buffer
    assert (event.headers[":event-type"], event.payload) == ("metadata", b"{}")
    assert (exception.headers[":message-type"], exception.headers[":exception-type"]) == ("exception", "oops")


def test_a_corrupt_frame_is_noticed_after_the_good_ones_have_passed():
    good = eventstream.format_event(b"{}", "e")
    splitter = eventstream.FrameSplitter()
    assert splitter.feed(good + b"\0\0\0\x20" + good[4:]) == good
    with pytest.raises(FramingError):
        splitter.feed(good)


@pytest.mark.parametrize("splitter", [sse.SseSplitter, ArraySplitter])
def test_an_endless_event_is_refused(splitter, monkeypatch):
    monkeypatch.setattr(base, "MAX_EVENT_BYTES", 100)
    with pytest.raises(FramingError):
        list(map(splitter().feed, bytewise(b'{"text": "' + b"a" * 100)))
