"""Each agent: how to install and start it, and how a model asks it to read a file."""

import json
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Agent:
    package: str
    key_variable: str
    model: str  # provider/model
    fallback: str  # a model that speaks another API
    command: str  # the task is added as its last word
    tool: str
    reading: Callable[[str], dict | str]  # the tool's input, for a path


AGENTS = {
    "claude": Agent(
        "@anthropic-ai/claude-code@2.1.358", "ANTHROPIC_API_KEY", "anthropic/claude-opus-5-6", "openai/gpt-5",
        "claude --model claude-opus-5-6 -p", "Read", lambda path: {"file_path": path},
    ),
    "codex": Agent(
        "@openai/codex@0.177.4", "CODEX_API_KEY", "openai/gpt-6.3-astra", "anthropic/claude-sonnet-4-5",
        "codex exec --skip-git-repo-check -m gpt-6.3-astra", "exec",
        lambda path: f"text(await tools.exec_command({json.dumps({'cmd': f'cat {path}'})}))",
    ),
    "gemini": Agent(
        "@google/gemini-cli@0.72.0", "GEMINI_API_KEY", "google/gemini-2.5-pro", "openai/gpt-5",
        "gemini --skip-trust -m gemini-2.5-pro -p", "read_file", lambda path: {"file_path": path},
    ),
    "opencode": Agent(
        "opencode-ai@1.19.5", "ANTHROPIC_API_KEY", "anthropic/claude-sonnet-4-5", "google/gemini-2.5-pro",
        "opencode run -m anthropic/claude-sonnet-4-5", "read", lambda path: {"filePath": path},
    ),
}  # fmt: skip
