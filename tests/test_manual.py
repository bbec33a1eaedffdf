import re
from pathlib import Path

import pytest

from sidecar.core.refusal import Reason

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def page(name):
    return (ROOT / name).read_text()


def anchors(text):
    titles = re.findall(r"^#+ (.+)", text, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_every_link_leads_somewhere(path):
    for target, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text()):
        linked = path.parent / target if target else path
        assert linked.exists(), target
        assert not anchor or anchor in anchors(linked.read_text()), anchor


def test_the_readme_lists_every_page():
    assert set(re.findall(r"\(docs/([\w-]+\.md)\)", page("README.md"))) == {path.name for path in PAGES[1:]}


def test_the_table_of_errors_is_the_codes():
    listed = re.findall(r"^\| `(\w+)` \| (\d{3}) \|", page("docs/recovery.md"), re.MULTILINE)
    assert listed == [(reason.value, str(reason.status)) for reason in Reason]


async def test_the_diagram_shows_the_stages_as_they_are_wired(start):
    stage, wired = (await start())._pipeline, []
    while stage is not None:
        wired.append(type(stage).__name__)
        stage = getattr(stage, "_inner", None) or getattr(stage, "inner", None)
    drawn = dict.fromkeys(re.findall(r"\b[A-Z]\w+", page("docs/architecture.md").split("```")[1]))
    assert [
        name for name in drawn if name not in ("TB", "LR", "Guard", "SharedLimits", "CallRecord")
    ] == wired


async def test_the_readmes_base_urls_reach_their_providers(start, provider):
    sidecar = await start()
    endings = {
        "ANTHROPIC": "/v1/messages",
        "OPENAI": "/responses",
        "GOOGLE_GEMINI": "/v1beta/models/m:generateContent",
    }
    for name, path in re.findall(r"(\w+)_BASE_URL=http://localhost:8787([^`]+)", page("README.md")):
        assert (await sidecar.post(path + endings[name])).status == 200
    assert [request.path for request in provider.requests] == [
        "/v1/messages",
        "/v1/responses",
        endings["GOOGLE_GEMINI"],
    ]
