import json
import os
import pty
import subprocess
import sys

import pytest


def test_a_key_is_stored_privately_with_the_formats_version(home):
    home.folder.mkdir(mode=0o755)
    assert "Marked" not in home.run("auth set OpenAI", stdin=b"\xef\xbb\xbfMarked\r\n")
    assert json.loads(home.auth.read_text()) == {
        "version": 1,
        "credentials": {"openai": {"type": "api_key", "key": "Marked"}},
    }
    assert [path.stat().st_mode & 0o777 for path in (home.folder, home.auth)] == [0o700, 0o600]


def test_a_folder_that_all_users_share_is_not_closed_to_them(home):
    home.folder.mkdir()
    home.folder.chmod(0o1777)
    home.run("auth set xai", stdin="k")
    assert [path.stat().st_mode & 0o7777 for path in (home.folder, home.auth)] == [0o1777, 0o600]


def test_a_key_typed_at_a_terminal_is_not_shown(home):
    terminal, theirs = pty.openpty()
    command = [sys.executable, "-m", "sidecar", "auth", "set", "xai"]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True):
        shown = b""
        while not shown.endswith(b": "):
            shown += os.read(terminal, 1024)
        os.write(terminal, b"Marked\n")
        while b"Stored" not in shown:
            shown += os.read(terminal, 1024)
    os.close(terminal)
    os.close(theirs)
    assert b"Marked" not in shown
    assert home.keys == {"xai": "Marked"}


def test_the_list_has_ids_and_types_only(home):
    home.run("auth set xai", stdin="Marked")
    assert home.run("auth list").split() == ["ID", "TYPE", "xai", "api_key"]
    assert home.rows("auth") == [{"id": "xai", "type": "api_key"}]


def test_removing_one_key_leaves_the_others(home):
    for provider in ("xai", "groq"):
        home.run(f"auth set {provider}", stdin=provider)
    assert "did you mean 'groq'" in home.refused("auth remove grok")
    home.run("auth remove groq")
    assert home.keys == {"xai": "xai"}


@pytest.mark.parametrize("stdin", ["", "\n", "two\nlines", "clé", "sidecar", "k" * 20_000], ids=len)
def test_what_cannot_be_a_key_is_refused(home, stdin):
    assert "Nothing was stored" in home.refused("auth set xai", stdin=stdin)


@pytest.mark.parametrize("arguments", ["xai Marked", "xai --key=Marked", "sk-Marked", "a/Marked"])
def test_a_key_given_as_an_argument_is_refused_and_not_repeated(home, arguments):
    assert "Marked" not in home.refused(f"auth set {arguments}", stdin="k")


def test_a_likely_mistake_gets_a_note(home, monkeypatch):
    monkeypatch.setenv("XAI_API_KEY", "k")
    assert "XAI_API_KEY is set here, and comes first" in home.run("auth set xai", stdin="k")
    assert "did you mean 'anthropic'" in home.run("auth set antropic", stdin="k")


def test_a_model_has_its_own_key_only_with_its_own_address(home):
    home.run("models add openai-compatible/own --base-url http://h/v1/")
    home.run("models add xai/plain")
    home.run("auth set own", stdin="k")
    assert home.keys == {"own@http://h/v1": "k"}
    assert "key of its provider, 'xai'" in home.refused("auth set plain", stdin="k")
    assert "has no address" in home.refused("auth set openai-compatible", stdin="k")
    home.run("auth remove own")
    assert home.keys == {}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"version": 1, "credentials": {"xai": "Marked",}}', "auth.json:1: not valid JSON"),
        ('{"version": 1, "credentials": {"xai": "Marked"}}', "must have the shape"),
        ('{"version": 2, "keys": ["Marked"]}', '"version": 1'),
    ],
)
def test_a_store_that_cannot_be_read_is_never_overwritten_or_quoted(home, content, cause):
    home.write("")
    home.auth.write_text(content)
    for line in ("auth set groq", "auth list", "check", "providers edit groq --key-stdin"):
        output = home.refused(line, stdin="k")
        assert cause in output
        assert "Marked" not in output


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_store_saved_by_a_windows_editor_is_read(home, encoding):
    home.run("auth set xai", stdin="k")
    home.auth.write_text(home.auth.read_text(), encoding, newline="\r\n")
    assert home.keys == {"xai": "k"}
