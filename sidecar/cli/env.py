"""`sidecar env`: the settings that point programs at a running sidecar."""

import os
import re
import shlex
from pathlib import PurePath

import click

from sidecar.cli.pointing import claude, codex, gemini, opencode, shells
from sidecar.cli.pointing.plan import Plan, Provider
from sidecar.cli.pointing.sdks import ANTHROPIC, OPENAI, SDKS, point_sdk, point_tools
from sidecar.cli.terminal import printable
from sidecar.cli.views.remote import Listing, Remote, Unavailable, address_options, base_url


def _usual_shell() -> str:
    if os.name == "nt":
        return "powershell"
    return "fish" if PurePath(os.environ.get("SHELL", "")).name == "fish" else "sh"


@click.command("env")
@address_options
@click.option(
    "--shell",
    type=click.Choice(list(shells.SHELLS), case_sensitive=False),
    default=_usual_shell,
    help="The syntax to print. Default: that of $SHELL.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object instead.")
def command(url: str, host: str | None, port: int | None, shell: str, as_json: bool) -> None:
    """Print the settings that point programs at a running sidecar.

    \b
    sh, bash, zsh:  eval "$(sidecar env)"
    fish:           sidecar env | source
    PowerShell:     sidecar env | Out-String | Invoke-Expression
    """
    url = base_url(url, host, port)
    remote = Remote(url)
    try:
        providers = remote.get("/catalog/providers", Listing[Provider]).data
    except Unavailable as error:
        click.echo(f"sidecar: {error.message} Until then these settings lead nowhere.", err=True)
        providers = []

    plan = _plan(url, providers)
    gemini.point(plan)
    point_sdk(plan, ANTHROPIC, logged_in=claude.is_logged_in(plan))
    point_sdk(plan, OPENAI)
    if not plan.has(opencode.CONTENT):  # the user's own may hold a key
        opencode.point(plan)
    point_tools(plan)
    for note in plan.notes:
        click.echo(f"sidecar: {printable(note)}", err=True)

    variables: dict[str, str | shells.Reference] = dict(plan.variables)
    if remote.token:
        pointed = [sdk for sdk in SDKS if plan.variables.keys() & set(sdk.url_variables)]
        variables |= {sdk.key_variables[0]: shells.Reference("SIDECAR_TOKEN") for sdk in pointed}
    if as_json:
        click.echo(shells.as_json(variables))
        return
    click.echo(shells.as_script(variables, shells.SHELLS[shell]))
    codex.point(for_codex := _plan(url, providers))
    if for_codex.arguments:
        click.echo(printable(f"# Codex takes options instead: codex {shlex.join(for_codex.arguments)}"))


def _plan(url: str, providers: list[Provider]) -> Plan:
    """What an earlier `sidecar env` set is undone first: each base URL stands for its provider's address."""
    ours = "|".join(re.escape(base) for base in (url, os.environ.get("SIDECAR_URL")) if base)
    addresses = {provider.id: provider.base_url for provider in providers}
    environ = dict(os.environ)
    for name, value in os.environ.items():
        if route := re.search(f"(?:{ours})/([^/]+)", value):
            environ[name] = "" if name == opencode.CONTENT else addresses.get(route[1]) or value
    return Plan(url=url, environ=environ, providers=providers, can_redirect=False)
