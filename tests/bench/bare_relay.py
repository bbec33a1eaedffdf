"""The least that a proxy on aiohttp and uvloop can do. Run with its port and the provider's URL."""

import asyncio
import sys

import aiohttp
import uvloop
from aiohttp import web
from yarl import URL


async def serve(port, provider_url):
    async def relay(request):
        url, body = URL(provider_url + request.raw_path, encoded=True), await request.content.read()
        async with session.post(url, data=body, headers=request.headers) as answer:
            if answer.content_length is not None:
                return web.Response(body=await answer.read(), headers=answer.headers)
            response = web.StreamResponse(headers={"content-type": answer.content_type})
            await response.prepare(request)
            async for data in answer.content.iter_any():
                await response.write(data)
            return response

    session = aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar(), timeout=aiohttp.ClientTimeout())
    await asyncio.get_running_loop().create_server(web.Server(relay, access_log=None), "127.0.0.1", port)
    await asyncio.Event().wait()


if __name__ == "__main__":
    uvloop.run(serve(int(sys.argv[1]), sys.argv[2]))
