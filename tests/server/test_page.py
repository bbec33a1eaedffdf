import re

import pytest


async def test_the_page_and_all_that_it_names_are_served_under_the_policy(start):
    sidecar = await start()
    wanted, served = {"/ui"}, set()
    while path := next(iter(wanted - served), None):
        response = await sidecar.get(path)
        served.add(path)

        assert response.status == 200
        assert "default-src 'none'" in response.headers["content-security-policy"]
        assert "unsafe" not in response.headers["content-security-policy"]
        wanted |= {f"/ui/{name}" for name in re.findall(r'"(?:/ui|\.)/(\w+\.\w+)"', response.body.decode())}

    assert {"/ui/main.js", "/ui/timeline.js", "/ui/page.css"} < served


@pytest.mark.parametrize(
    "path", ["/ui/missing.js", "/ui/index.html", "/ui/%2e%2e/page.py", "/ui/..%2fpage.py"]
)
async def test_nothing_else_is_served(start, path):
    sidecar = await start()

    assert (await sidecar.get(path)).status == 404
