import asyncio
import ssl

import pytest
import trustme
from yarl import URL

from sidecar.demo.provider.script import Error, Problem, Raw
from sidecar.demo.provider.server import FakeProvider
from sidecar.pipeline.proxies import Proxies
from tests.harness import prompt


@pytest.fixture
async def private(tmp_path):
    """A provider whose certificate comes from a private CA."""
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    async with FakeProvider(tls=context) as provider:
        yield provider, {"endpoints": {"openai": provider.url}}, str(tmp_path / "ca.pem")


@pytest.fixture
async def tunnel():
    opened = []

    async def pipe(reader, writer):
        while data := await reader.read(65536):
            writer.write(data)
        writer.close()

    async def serve(reader, writer):
        opened.append(await reader.readuntil(b"\r\n\r\n"))
        port = int(opened[-1].split()[1].rpartition(b":")[2])
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await asyncio.gather(pipe(reader, far_writer), pipe(far_reader, writer), return_exceptions=True)

    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    yield f"127.0.0.1:{server.sockets[0].getsockname()[1]}", opened
    server.close()


async def test_an_untrusted_certificate_is_final(start, private):
    provider, config, _ = private
    response = await (await start(config)).post()
    assert (*response.refusal, response.headers["x-sidecar-attempts"]) == (502, "upstream_unreachable", "1")
    assert "certificate" in response.json["error"]["message"]
    assert provider.received == 0


@pytest.mark.parametrize(("no_proxy", "tunnels"), [("", 1), ("127.0.0.1", 0)])
async def test_a_private_ca_and_a_proxy_are_honoured(start, private, tunnel, no_proxy, tunnels):
    (_, config, authority), (proxy, opened) = private, tunnel
    env = {"SSL_CERT_FILE": authority, "HTTPS_PROXY": f"http://me:pw@{proxy}", "NO_PROXY": no_proxy}
    assert (await (await start(config, env)).post()).status == 200
    assert len(opened) == tunnels
    assert all(b"Basic bWU6cHc=" in head and b"sidecars" not in head for head in opened)


@pytest.mark.parametrize(
    ("no_proxy", "host", "direct"),
    [
        ("*", "a.example", True),
        ("other, .example", "a.example", True),
        ("a.example:443", "a.example", True),
        ("ample", "a.example", False),
        ("192.0.2.0/24", "192.0.2.7", True),
        ("192.0.2.0/24", "198.51.100.7", False),
    ],
)
def test_no_proxy(no_proxy, host, direct):
    proxies = Proxies({"https_proxy": "proxy.example:3128", "NO_PROXY": no_proxy})
    assert proxies.for_origin("https", host, 443) == (None if direct else URL("http://proxy.example:3128"))


async def test_a_redirect_is_handed_back_and_never_followed(start, provider):
    sidecar = await start()
    provider.script(Raw(status=307, headers={"location": f"{provider.url}/elsewhere"}))
    response = await sidecar.post()
    assert (response.status, response.headers["location"]) == (307, f"{provider.url}/elsewhere")
    assert provider.received == 1


async def test_an_error_that_quotes_the_sidecars_key_loses_it(start, provider):
    sidecar = await start()
    provider.script(
        Error(
            Problem.BAD_KEY, message="Bad key sidecars-openai-key", headers={"x-key": "sidecars-openai-key"}
        )
    )
    response = await sidecar.post()
    assert (response.json["error"]["message"], response.headers["x-key"]) == (
        "Bad key [redacted]",
        "[redacted]",
    )


async def test_an_error_inside_a_stream_loses_the_key_too(start, provider):
    sidecar = await start()
    provider.script(Raw([b'data: {"error":{"code":"invalid_api_key","message":"sidecars-openai-key"}}\n\n']))
    await sidecar.reconfigure({"retry": {"retries": 0}})
    assert b'"[redacted]"' in (await sidecar.post(body=prompt(stream=True))).body


async def test_a_key_that_is_a_plain_word_leaves_errors_as_they_are(start, provider):
    sidecar = await start(env={"OPENAI_API_KEY": "none"})
    provider.script(Error(Problem.BAD_REQUEST, message="tool_choice: none"))
    assert (await sidecar.post()).json["error"]["message"] == "tool_choice: none"
