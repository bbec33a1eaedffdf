"""The variables that the official SDKs, and so most programs, read."""

import re
from dataclasses import dataclass

from sidecar.cli.pointing.plan import Plan
from sidecar.cli.pointing.settings import read_text, upwards
from sidecar.config.credentials import PLACEHOLDER

LOOPBACK = ("127.0.0.1", "localhost")


@dataclass(frozen=True)
class Sdk:
    provider: str
    url_variables: tuple[str, ...]
    path: str  # what its base URL has after the provider's id
    key_variables: tuple[str, ...]  # the first takes the placeholder


ANTHROPIC = Sdk("anthropic", ("ANTHROPIC_BASE_URL",), "", ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"))
OPENAI = Sdk("openai", ("OPENAI_BASE_URL", "OPENAI_API_BASE"), "/v1", ("OPENAI_API_KEY",))
GOOGLE = Sdk("google", ("GOOGLE_GEMINI_BASE_URL",), "", ("GEMINI_API_KEY", "GOOGLE_API_KEY"))
SDKS = (ANTHROPIC, OPENAI, GOOGLE)


def point_sdk(plan: Plan, sdk: Sdk, *, logged_in: bool = False) -> None:
    """Set the base URL and, where only the sidecar has a key, the placeholder."""
    usual = sdk.url_variables[0]
    in_use = [name for name in sdk.url_variables if plan.has(name)]
    if not in_use and (dotenv := _set_by_dotenv(plan, sdk.url_variables)):
        # Ours would win over the file, and its key would go elsewhere. Nor can a project's file become the
        # upstream: the program may never load it, and it would then receive the user's own key.
        plan.leave(f"A .env file sets {dotenv}; export it instead")
        return
    for name in in_use or [usual]:
        if provider := plan.route(sdk.provider, plan.environ.get(name), name):
            plan.variables[name] = plan.base_url(provider, sdk.path)
            has_key = logged_in or plan.has(*sdk.key_variables) or _set_by_dotenv(plan, sdk.key_variables)
            if not has_key and plan.holds_key(provider):
                plan.variables[sdk.key_variables[0]] = PLACEHOLDER


def _set_by_dotenv(plan: Plan, names: tuple[str, ...]) -> str | None:
    assignment = re.compile(
        rf"^[ \t]*(?:export +)?({'|'.join(names)})[ \t]*=[ \t'\"]*[^\s'\"#]", re.MULTILINE
    )
    files = [*upwards(plan.folder, ".env", ".gemini/.env"), plan.home / ".gemini/.env"]
    return next((found[1] for file in files if (found := assignment.search(read_text(file)))), None)


def point_tools(plan: Plan) -> None:
    """Let `sidecar top` find the sidecar, and keep calls to it away from HTTP_PROXY."""
    plan.variables["SIDECAR_URL"] = plan.url
    for name, twin in (("NO_PROXY", "no_proxy"), ("no_proxy", "NO_PROXY")):  # programs differ on which wins
        listed = plan.environ.get(name) or plan.environ.get(twin, "")
        hosts = [host.strip() for host in listed.split(",") if host.strip()]
        plan.variables[name] = "*" if hosts == ["*"] else ",".join(dict.fromkeys([*hosts, *LOOPBACK]))
