"""The page in Chromium, against a real sidecar."""

import asyncio
import re
import shutil
from contextlib import asynccontextmanager
from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from sidecar.core.record import Billing
from sidecar.core.usage import Usage
from sidecar.demo.provider.script import Error, Hold, Problem, Reply
from tests.cli.views.samples import hostile_record
from tests.harness import prompt
from tests.programs.process import free_port
from tests.telemetry.samples import BREAK, attempt, record

pytestmark = pytest.mark.programs
playwright = pytest.importorskip("playwright.async_api")
expect = playwright.expect

MARKUP = "<img src=x onerror=alert(1)>"
QUIET = [
    "--disable-gpu", "--disable-quic", "--no-first-run",
    "--disable-background-networking", "--disable-component-update", "--disable-sync",
]  # fmt: skip


@asynccontextmanager
async def opened(url, **options):
    """The page, once it is live. No script may fail, break the policy or ask another host."""
    async with playwright.async_playwright() as driver:
        browser = await driver.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = await browser.new_page(**options)
        faults = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
        page.on(
            "request", lambda asked: asked.url.startswith(url.partition("/ui")[0]) or faults.append(asked.url)
        )
        await page.goto(url)
        await expect(page.get_by_role("status")).to_have_text("live")
        yield page
        assert faults == []


def settle(sidecar, call):
    sidecar.telemetry.settled(replace(call, time=datetime.now(UTC).isoformat()), None, None)


async def test_it_follows_calls_from_the_empty_state_through_queue_and_retry(start, provider):
    sidecar = await start({"admission": {"per_domain": 1}})
    async with opened(f"{sidecar.url}/ui") as page:
        await expect(page.get_by_text("No calls yet")).to_be_visible()
        await expect(page.locator("#how")).to_contain_text(sidecar.url)

        reply = Reply(usage=Usage(input=100_000))
        provider.script(Error(Problem.OVERLOADED, hold=(hold := Hold())), reply, reply)
        calls = [sidecar.spawn() for _ in range(2)]
        await expect(page.locator("#timeline .running")).to_have_count(1)
        await expect(page.locator("#timeline .queued")).to_have_count(1)
        await expect(page.locator("#totals")).to_contain_text("queued: 1 foreground")
        hold.release()
        await asyncio.gather(*calls)

        await expect(page.locator('.bar[data-outcome="ok"]')).to_have_count(2)
        await expect(page.locator("#timeline .failed")).to_have_count(1)
        spent = f"${sidecar.status.spend.cost_usd:.2f}"
        await expect(page.locator("#totals .value").first).to_have_text(spent)
        await expect(page.get_by_role("img", name=f"{spent} spent")).to_be_visible()


async def test_a_break_is_marked_and_explained_and_reached_by_keyboard(start):
    sidecar = await start()
    for number in range(3):
        settle(sidecar, record(id=f"call-{number}", session="s", cache_break=BREAK if number == 1 else None))
    async with opened(f"{sidecar.url}/ui") as page:
        await expect(page.locator(".turns .mark")).to_have_count(1)
        await expect(page.locator("#sessions .break")).to_contain_text(BREAK.fix)
        await expect(page.locator("#sessions ins")).to_have_text("02")

        for _ in range(4):  # pause, the time shown, the timeline, the session
            await page.keyboard.press("Tab")
        await expect(page.locator("#detail")).to_contain_text("call-2")
        await page.keyboard.press("ArrowLeft")
        await expect(page.locator("#detail")).to_contain_text("system[1]")
        settle(sidecar, record(id="later", session="s"))
        await expect(page.locator(".turns button")).to_have_count(4)
        await expect(page.locator('.turns [data-call="call-1"]')).to_be_focused()
        await page.keyboard.press("Escape")
        await expect(page.locator("#detail")).to_be_hidden()


async def test_a_paid_fallback_is_marked_and_kept_apart_from_the_plans_attempt(start):
    sidecar = await start()
    on_the_plan = attempt(model="opus", result="broken", cost_usd=0.5, billing=Billing.SUBSCRIPTION)
    settle(sidecar, record(session="s", fallback=True, attempts=[on_the_plan, attempt()], cost_usd=0.75))
    settle(sidecar, record(id="straight to it", fallback=True))
    async with opened(f"{sidecar.url}/ui") as page:
        await expect(page.get_by_role("img", name="$0.50 spent, $0.50 covered by a plan")).to_be_visible()
        await expect(page.locator("#timeline .streaming.fallback")).to_have_count(2)
        await page.locator(".turns button").click()
        await expect(page.locator("#detail")).to_contain_text("$0.75, partly covered by a plan")


async def test_hostile_names_stay_text(start):
    sidecar = await start()
    async with opened(f"{sidecar.url}/ui") as page:
        await sidecar.post(
            body=prompt(model=MARKUP), headers={"x-sidecar-agent": MARKUP, "x-sidecar-session": MARKUP}
        )
        settle(sidecar, hostile_record())
        await page.locator(".turns button:has(.mark)").click()

        for view in ("#timeline", "#domains", "#sessions", "#detail"):
            await expect(page.locator(view)).to_contain_text(MARKUP)
        assert await page.locator("main img, aside img").count() == 0


async def test_it_presents_the_token_and_reconnects(start):
    options = {"env": {"SIDECAR_TOKEN": "t+o/k"}, "port": free_port()}
    sidecar = await start(**options)
    async with opened(f"{sidecar.url}/ui?key=t%2Bo/k") as page:
        await sidecar.__aexit__()
        await expect(page.get_by_role("status")).to_have_text("reconnecting")

        settle(await start(**options), record())

        await expect(page.locator("#timeline .bar")).to_have_count(1)


async def test_it_holds_a_bounded_number_of_calls(start):
    sidecar = await start()
    async with opened(f"{sidecar.url}/ui") as page:
        for number in range(3000):
            settle(sidecar, record(id=str(number), session=str(number % 100), agent=str(number % 50)))
            await asyncio.sleep(0.001)

        await expect(page.locator('#timeline [data-call="2999"]')).to_have_count(1)
        assert await page.locator("#timeline .bar").count() == 1000
        assert await page.locator("#timeline .row").count() == 13
        assert await page.locator("#sessions article").count() == 12


@pytest.mark.parametrize(("scheme", "is_dark"), [("light", False), ("dark", True)])
async def test_it_follows_the_colour_scheme_and_fits_a_phone(start, scheme, is_dark):
    sidecar = await start()
    settle(sidecar, record(session="s" * 250, model="m" * 250, agent="a" * 250, cache_break=BREAK))
    async with opened(
        f"{sidecar.url}/ui", color_scheme=scheme, viewport={"width": 375, "height": 700}
    ) as page:
        await expect(page.locator(".break")).to_be_visible()
        background = await page.locator("body").evaluate("body => getComputedStyle(body).backgroundColor")

        assert (int(re.findall(r"\d+", background)[0]) < 128) == is_dark
        assert await page.locator("html").evaluate("html => html.scrollWidth") == 375
