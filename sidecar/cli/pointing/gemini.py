"""Gemini CLI. It reads google-genai's variables."""

from pathlib import Path

from sidecar.cli.pointing.plan import Plan
from sidecar.cli.pointing.sdks import GOOGLE, point_sdk
from sidecar.cli.pointing.settings import read_text

OTHER_LOGINS = ("GOOGLE_GENAI_USE_GCA", "GOOGLE_GENAI_USE_VERTEXAI")
KEY = GOOGLE.key_variables[0]


def point(plan: Plan) -> None:
    point_sdk(plan, GOOGLE)
    home = Path(plan.environ.get("GEMINI_CLI_HOME") or plan.home)
    settings = "".join(read_text(folder / ".gemini/settings.json") for folder in (home, plan.folder))
    if '"oauth-personal"' in settings or '"vertex-ai"' in settings or plan.has(*OTHER_LOGINS):
        plan.leave("Gemini CLI takes a base URL only when it uses a Gemini API key")
    elif '"selectedType"' not in settings and (plan.has(KEY) or KEY in plan.variables):
        # Given a base URL and no chosen way to log in, it stops with "Invalid auth method selected".
        plan.variables["GEMINI_CLI_AUTH_OVERRIDE"] = "gemini-api-key"
