"""From a command line to the same command, pointed at a sidecar."""

from collections.abc import Sequence
from pathlib import PurePath

from sidecar.cli.pointing import claude, codex, gemini, opencode
from sidecar.cli.pointing.plan import Plan
from sidecar.cli.pointing.sdks import ANTHROPIC, GOOGLE, SDKS, point_sdk, point_tools

LAUNCHERS = frozenset({"npx", "bunx", "pnpx", "pnpm", "yarn", "dlx", "exec"})
AGENTS = {
    "claude": "claude", "claude-code": "claude", "codex": "codex",
    "gemini": "gemini", "gemini-cli": "gemini", "opencode": "opencode", "opencode-ai": "opencode",
}  # fmt: skip


def point(plan: Plan, command: Sequence[str]) -> list[str]:
    """Fill in the plan, and return the command with the options that it needs."""
    agent, end = _find_agent(command)
    match agent:
        case "claude":
            claude.point(plan)
        case "codex":
            codex.point(plan, command[end:])
        case "gemini":
            gemini.point(plan)
        case "opencode":
            opencode.point(plan)
    for sdk in SDKS:  # also for the programs that an agent starts
        if (agent, sdk) not in (("claude", ANTHROPIC), ("gemini", GOOGLE)):
            point_sdk(plan, sdk)
    point_tools(plan)
    return [*command[:end], *plan.arguments, *command[end:]]


def _find_agent(command: Sequence[str]) -> tuple[str, int]:
    """The agent that the command starts, if any, and where its arguments begin."""
    for index, word in enumerate(command):
        name = PurePath(word).name.partition("@")[0].partition(".")[0].lower()
        if name not in LAUNCHERS and not word.startswith("-"):
            return AGENTS.get(name, ""), index + 1
    return "", len(command)
