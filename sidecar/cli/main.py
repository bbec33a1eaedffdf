"""The entry point. A subcommand's module is imported only when it is asked for, to start quickly."""

from importlib import import_module

import click

COMMANDS = (
    "serve", "run", "env", "demo", "top", "report",
    "check", "models", "providers", "auth", "catalog", "import", "schema", "completion",
)  # fmt: skip


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = "import_" if cmd_name == "import" else cmd_name
        command: click.Command = import_module(f"sidecar.cli.{module}").command
        return command


@click.group(cls=LazyGroup, name="sidecar", context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="llm-sidecar")
def main() -> None:
    """The proxy that runs beside an AI agent."""
