"""A real llama.cpp server, which speaks Chat Completions, Responses and Anthropic Messages."""

from contextlib import contextmanager
from pathlib import Path

from tests.programs.process import TOOLS, free_port, serving

MODEL = "smollm2"


@contextmanager
def llama(folder: Path):
    """Give its URL. It has one slot and no other cache, so a prompt can reuse only the one before it."""
    port = free_port()
    command = [
        *("llama-server", "--model", TOOLS / "smollm2.gguf", "--alias", MODEL, "--port", port, "--offline"),
        *("--jinja", "--chat-template-file", Path(__file__).with_name("chat_template.jinja")),
        *("--parallel", 1, "--cache-ram", 0, "--ctx-size", 8192, "--temp", 0, "--threads", 1, "--metrics"),
    ]
    url = f"http://127.0.0.1:{port}"
    with serving(command, f"{url}/health", folder / "llama.log"):
        yield url
