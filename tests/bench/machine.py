"""The machine that runs a measurement: its cores, its network, and the programs on it. Linux only."""

import os
import platform
import resource
import socket
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import psutil

from tests.programs.process import TOOLS

PEERS = TOOLS / "peers"
MEGABYTE = 2**20
_CORES = sorted(os.sched_getaffinity(0))
LOAD_CORE, PROXY_CORE = _CORES[0], _CORES[-1]


def install(programs):
    if missing := [name for name in programs if not (PEERS / name / ".installed").exists()]:
        print(f"Installing {', '.join(missing)} under {PEERS}", file=sys.stderr)
        subprocess.run(["bash", ".ci/install.d/bench.sh", *missing], cwd=TOOLS.parent, check=True)


def leave_the_network():
    """Start this command again in a namespace with loopback only, so that nothing can call home."""
    if [name for _, name in socket.if_nameindex()] == ["lo"]:
        return
    inside = ["sh", "-c", 'PATH=$PATH:/usr/sbin; ip link set lo up && exec "$@"', "sh"]
    os.execvp("unshare", ["unshare", "--map-root-user", "--net", *inside, sys.executable, *sys.orig_argv[1:]])


def take_the_load_core():
    os.sched_setaffinity(0, {LOAD_CORE})
    allow_many_files()


def allow_many_files():
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def on_core(core, command):
    """It also dies with us, however we die."""
    return ["setpriv", "--pdeathsig", "KILL", "taskset", "--cpu-list", str(core), *map(str, command)]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def cpu_seconds(pid):
    """User and system time of all its threads, to the nanosecond: /proc counts in hundredths of a second."""
    return time.clock_gettime(~pid << 3 | 2)  # what clock_getcpuclockid(3) returns


def resident_bytes(pid):
    return psutil.Process(pid).memory_info().rss


def peak_bytes(pid):
    return int(_field(f"/proc/{pid}/status", "VmHWM").removesuffix("kB")) * 1024


def describe():
    processor = _field("/proc/cpuinfo", "model name") or platform.machine()
    memory = psutil.virtual_memory().total / 2**30
    system = f"Linux {platform.release().partition('-')[0]}, CPython {platform.python_version()}"
    if "--enable-optimizations" not in sysconfig.get_config_var("CONFIG_ARGS"):
        system += " built without PGO"
    return f"{processor}, {len(_CORES)} cores, {memory:.0f} GB, {system}"


def _field(path, name):
    pairs = (line.partition(":") for line in Path(path).read_text().splitlines())
    return next((value.strip() for key, _, value in pairs if key.strip() == name), None)
