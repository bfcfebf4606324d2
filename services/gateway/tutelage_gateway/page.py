"""The live report at `/`. It holds no data, so it needs no key; the calls that it makes do."""

from aiohttp import web

from tutelage.report.page import live_page, policy


async def home(_: web.Request) -> web.Response:
    headers = {
        "Content-Security-Policy": f"{policy(live=True)}; frame-ancestors 'none'",
        "Cross-Origin-Opener-Policy": "same-origin",
        "Referrer-Policy": "no-referrer",
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "no-store",  # its scripts must match the server that they call
    }
    return web.Response(text=live_page(), content_type="text/html", headers=headers)
