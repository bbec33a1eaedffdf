"""Commands that are killed, that fail or that race, in processes of their own."""

import errno
import multiprocessing
import os
import shutil
import signal
import sys
from itertools import count

import pytest

CHANGES = {
    "providers edit corp --base-url http://new --key-stdin": ("http://new", {"corp": "new", "xai": "other"}),
    "providers remove corp": (None, {"xai": "other"}),
    "auth set corp": ("http://old", {"corp": "new", "xai": "other"}),
}
BEFORE = ("http://old", {"corp": "old", "xai": "other"})
NO_SUCH_STEP = 99


def in_process(function, *arguments):
    process = multiprocessing.get_context("fork").Process(target=function, args=arguments)
    process.start()
    return process


def status_of(process):
    process.join()
    return process.exitcode


def interrupted(home, line, step, mishap):
    """Run a command, with a mishap just before its `step`th operation on a file in the home folder."""
    steps = count()

    def audit(event, arguments):
        on_file = event in ("open", "os.rename", "os.chmod", "os.remove", "os.mkdir")
        ours = on_file and (isinstance(arguments[0], int) or str(home.folder) in str(arguments[0]))
        if ours and next(steps) == step:
            mishap()

    sys.addaudithook(audit)
    status = home.invoke(line, stdin="new").exit_code
    sys.exit(status if next(steps) > step else NO_SUCH_STEP)


def kill():
    os.kill(os.getpid(), signal.SIGKILL)


def fill_the_disk():
    raise OSError(errno.ENOSPC, "No space left on device")


def state(home):
    corp = home.config.providers.get("corp")
    assert home.file.read_text().startswith("# mine\n")
    return corp and corp.base_url, home.keys


def outcomes(home, line, mishap):
    home.write("# mine\nproviders:\n  corp: {api: anthropic, base_url: 'http://old'}\n")
    home.run("providers edit corp --key-stdin", stdin="old")
    home.run("auth set xai", stdin="other")
    original = shutil.copytree(home.folder, home.folder.with_name("original"))
    for step in count():
        status = status_of(in_process(interrupted, home, line, step, mishap))
        if status == NO_SUCH_STEP:
            assert step > 5
            assert state(home) == CHANGES[line]
            return
        yield status, state(home)
        shutil.rmtree(home.folder)
        shutil.copytree(original, home.folder)


@pytest.mark.programs
@pytest.mark.parametrize("line", CHANGES)
def test_a_kill_at_any_step_leaves_all_of_the_change_or_none(home, line):
    for status, (address, keys) in outcomes(home, line, kill):
        assert status == -signal.SIGKILL
        assert (address, keys) in (BEFORE, CHANGES[line])
        home.run("auth set groq", stdin="later")
        assert state(home) == (address, {**keys, "groq": "later"})
        assert not list(home.folder.glob(".auth.json.*"))


@pytest.mark.programs
@pytest.mark.parametrize("line", CHANGES)
def test_a_failure_at_any_step_is_reported_if_and_only_if_nothing_changed(home, line):
    for status, after in outcomes(home, line, fill_the_disk):
        assert (status, after) in ((2, BEFORE), (0, CHANGES[line]))


def test_ten_commands_at_once_lose_nothing(home):
    lines = {
        f"p{number}": f"providers add p{number} --base-url http://h --key-stdin"
        if number % 2
        else f"auth set p{number}"
        for number in range(10)
    }
    home.run("auth set xai", stdin="xai")
    start = multiprocessing.get_context("fork").Barrier(len(lines))

    def race(name):
        start.wait()
        home.run(lines[name], stdin=name)

    assert [status_of(process) for process in [in_process(race, name) for name in lines]] == [0] * 10
    assert home.keys == {name: name for name in (*lines, "xai")}
    assert sorted(home.config.providers) == ["p1", "p3", "p5", "p7", "p9"]
