import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sidecar.config.errors import ConfigError
from sidecar.config.rewriting import is_same, rewritten
from sidecar.config.tree import apply
from sidecar.config.yaml_text import parse_data

FILE = """\
# The team's models.
models:   # two so far
    # The good one.
    main:
        provider: 'anthropic'   # quoted
        model: claude-sonnet-4-5  # pinned
        fallbacks:
        - cheap   # first
        - other   # second

    # The cheap one.
    cheap: {provider: openai, model: "gpt #4"}  # inline

# Patience.
retry: {retries: 3}
# The end.
"""


def edited(content, changes):
    data = parse_data(content, "f") or {}
    apply(data, changes)
    return rewritten(content, data, "f")


def test_no_change_leaves_every_byte():
    assert edited(FILE.encode(), {}) == FILE.encode()


@pytest.mark.parametrize(
    ("changes", "old", "new"),
    [
        ({"main": {"model": "4.10"}}, "claude-sonnet-4-5  # pinned", "'4.10'  # pinned"),
        ({"main": {"temperature": "0.5"}}, "# second\n", "# second\n        temperature: 0.5\n"),
        ({"new": {"model": "m"}}, "# inline\n", "# inline\n    new:\n      model: m\n"),
        ({"cheap": None}, '    cheap: {provider: openai, model: "gpt #4"}  # inline\n', ""),
        (
            {"cheap": {"provider": "xai"}},
            ' {provider: openai, model: "gpt #4"}  # inline\n',
            "  # inline\n      provider: xai\n      model: 'gpt #4'\n",
        ),
        (
            {"main": {"fallbacks": ["a"]}},
            "fallbacks:\n        - cheap   # first\n        - other   # second\n",
            "# first\n        # second\n        fallbacks:\n          - a\n",
        ),
    ],
)
def test_only_the_lines_of_the_change_are_rewritten(changes, old, new):
    assert edited(FILE.encode(), {"models": changes}).decode() == FILE.replace(old, new)


def test_removing_an_entry_keeps_the_comment_of_the_next():
    assert b"# The cheap one.\n    cheap:" in edited(FILE.encode(), {"models": {"main": None}})


def test_a_windows_file_stays_one():
    assert edited(b"\xef\xbb\xbfdrain: 1\r\n", {"linger": "2"}) == b"\xef\xbb\xbfdrain: 1\r\nlinger: 2\r\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "models:\n  a: b\n"),
        ("# only a comment", "# only a comment\nmodels:\n  a: b\n"),
        ("---\n", "---\nmodels:\n  a: b\n"),
        ("models:  # none yet\n", "models:  # none yet\n  a: b\n"),
        ("Models: {}\n...\n", "Models:\n  a: b\n...\n"),
        ('{\n  "drain": 1\n}\n', "drain: 1\nmodels:\n  a: b\n"),
    ],
)
def test_the_first_entry_of_a_section(before, after):
    assert edited(before.encode(), {"models": {"a": "b"}}).decode() == after


def test_a_change_that_an_anchor_would_spread_is_refused():
    with pytest.raises(ConfigError, match="make it by hand"):
        edited(b"a: &base\n  x: 1\nb:\n  <<: *base\n", {"a": {"x": "2"}})


def test_a_merged_setting_can_be_overridden():
    before = b"a: &base\n  x: 1\nb:\n  <<: *base\n"
    assert edited(before, {"b": {"x": "2"}}) == before + b"  x: 2\n"


NAMES = st.sampled_from(["models", "main", "cheap", "retry", "model", "fallbacks", "a: b", "4"])
VALUES = st.none() | st.sampled_from(["null", "1", "0.10", "true", "#x", "é: [", "it's", ["x", "y"]])
CHANGES = st.dictionaries(
    NAMES, st.recursive(VALUES, lambda inner: st.dictionaries(NAMES, inner, max_size=2))
)


@settings(max_examples=40)
@given(CHANGES)
def test_any_change_reads_back_and_keeps_the_comments_around_it(changes):
    data = parse_data(FILE.encode(), "f")
    try:
        apply(data, changes)
    except ConfigError:  # a mapping was applied to a scalar
        return
    result = rewritten(FILE.encode(), data, "f")
    assert is_same(parse_data(result, "f"), data)
    assert all(comment in result for comment in (b"# The team's models.", b"# Patience.", b"# The end."))
