"""Running a command as if nothing stood between it and the shell."""

import asyncio
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from types import FrameType
from typing import NoReturn

from sidecar.cli.options import BadInput

FROM_KEYBOARD = ("SIGINT", "SIGQUIT")
PASSED_ON = (*FROM_KEYBOARD, "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2")


class NotExecutable(BadInput):
    exit_code = 126


class NotFound(BadInput):
    exit_code = 127


async def run_child(command: Sequence[str], environ: Mapping[str, str]) -> int:
    """Return its exit status, or minus the signal that ended it.

    It shares our files, terminal and process group. From here on, the signals that would end us go to it.
    """
    child: subprocess.Popen[bytes] | None = None
    early: list[int] = []

    def pass_on(number: int, frame: FrameType | None) -> None:
        if child is None:
            early.append(number)
        elif not (signal.Signals(number).name in FROM_KEYBOARD and _in_foreground()):  # else it got its own
            child.send_signal(number)

    for number in signal.Signals:
        if number.name in PASSED_ON and signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, pass_on)
    try:
        child = subprocess.Popen(command, env=environ, close_fds=False)  # noqa: ASYNC220
    except FileNotFoundError:
        raise NotFound(f"{command[0]}: command not found") from None
    except OSError as error:
        raise NotExecutable(f"{command[0]}: {error.strerror}") from None
    for caught in early:
        child.send_signal(caught)
    return await asyncio.to_thread(child.wait)


def _in_foreground() -> bool:
    if sys.platform == "win32":
        return True
    try:
        with open(os.ctermid(), "rb", buffering=0) as terminal:  # noqa: PTH123
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


def exit_like(status: int) -> NoReturn:
    if status == -signal.SIGINT:  # a shell stops its script only if the signal itself ended us
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)
    sys.exit(128 - status if status < 0 else status)
