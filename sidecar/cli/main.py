"""The entry point. A subcommand's module is imported only when it is run, to start quickly."""

from importlib import import_module
from typing import Any

import click

COMMANDS = {
    "serve": "Run the proxy.",
    "run": "Run an agent through a sidecar of its own, and show the bill.",
    "env": "Print the settings that point programs at a running sidecar.",
    "demo": "Watch simulated agents, with no key and no network.",
    "top": "Watch calls, queues, circuits and spend.",
    "report": "Sum call logs by agent, model, session and cache break.",
    "check": "Check the config, and show where each model goes.",
    "models": "List and search the models, or change your own.",
    "providers": "List and search the providers, or change your own.",
    "auth": "Store, list and remove keys.",
    "catalog": "Refresh the catalog of models and prices.",
    "import": "Bring over another tool's config.",
    "schema": "Print the JSON Schema of config.yaml, for editors.",
    "completion": "Print the completion script for a shell.",
}


class _StandIn(click.Command):
    """Enough of a command to be listed, suggested and completed."""

    def make_context(self, *args: Any, **kwargs: Any) -> click.Context:
        module = "import_" if self.name == "import" else self.name
        command: click.Command = import_module(f"sidecar.cli.{module}").command
        return command.make_context(*args, **kwargs)


class _InOrder(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    "sidecar",
    cls=_InOrder,
    commands=[_StandIn(name, short_help=summary) for name, summary in COMMANDS.items()],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="llm-sidecar")
def main() -> None:
    """The proxy that runs beside an AI agent."""
