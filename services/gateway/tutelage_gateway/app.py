"""Which path leads where, and the checks that every request passes first."""

from collections.abc import Callable
from functools import cache, partial

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from tutelage.core.errors import TutelageError, Unavailable
from tutelage.core.wording import quote
from tutelage.rpc.serving.dispatch import Dispatcher
from tutelage.telemetry.context import request_id
from tutelage_gateway import openapi
from tutelage_gateway.browsers import BrowserGuard
from tutelage_gateway.connect import posted
from tutelage_gateway.connections import Connections
from tutelage_gateway.descriptors import PACKAGE, download_field, upload_field
from tutelage_gateway.errors import NoSuchPath, WrongMethod, error_response
from tutelage_gateway.exchange import HttpExchange
from tutelage_gateway.exports import EXPORTS, ExportDownload
from tutelage_gateway.files import Download, Upload
from tutelage_gateway.page import home

_CALLS = (f"/{PACKAGE}.", "/export/")


def application(
    dispatcher: Dispatcher, guard: BrowserGuard, connections: Connections, ready: Callable[[], bool]
) -> web.Application:
    @web.middleware
    async def around(request: web.Request, handler: Handler) -> web.StreamResponse:
        keep = connections.note_request(request) and ready()
        connections.busy += 1
        try:
            guard.check(request, is_page=not request.path.startswith(_CALLS))
            if request.match_info.http_exception:
                return _unrouted(request, dispatcher)
            response = await handler(request)
        except TutelageError as error:
            return error_response(error, request_id(request.headers))
        finally:
            connections.busy -= 1
        if not keep:
            response.force_close()
        return response

    app = web.Application(middlewares=[around])
    app.add_routes(_calls(dispatcher))
    app.add_routes(_pages(dispatcher, ready))
    return app


def _calls(dispatcher: Dispatcher) -> list[web.RouteDef]:
    def handler(form: Callable[..., HttpExchange], subject: object) -> Handler:
        async def handle(request: web.Request) -> web.StreamResponse:
            return await form(dispatcher, subject, request).respond()

        return handle

    get = partial(web.get, allow_head=False)
    routes = [get(f"/export/{name}", handler(ExportDownload, name)) for name in EXPORTS]
    for path, route in dispatcher.routes.items():
        routes.append(web.post(path, handler(posted, route)))
        if upload_field(route.rpc):
            routes.append(web.put(path, handler(Upload, route)))
        if download_field(route.rpc):
            routes.append(get(path, handler(Download, route)))
    return routes


def _pages(dispatcher: Dispatcher, ready: Callable[[], bool]) -> list[web.RouteDef]:
    """What anyone may fetch, with no key. A page that is added here may call the RPCs."""

    @cache
    def specification() -> bytes:
        return msgspec.json.format(msgspec.json.encode(openapi.document(dispatcher.routes)))

    async def describe(_: web.Request) -> web.Response:
        return web.Response(body=specification(), content_type="application/json")

    async def health(_: web.Request) -> web.Response:
        if not ready():
            raise Unavailable("the server is not ready")
        return web.Response(text="ok\n")

    return [web.get("/", home), web.get("/openapi.json", describe), web.get("/healthz", health)]


def _unrouted(request: web.Request, dispatcher: Dispatcher) -> web.Response:
    reason, identity = request.match_info.http_exception, request_id(request.headers)
    if isinstance(reason, web.HTTPMethodNotAllowed):
        methods = sorted(reason.allowed_methods)
        response = error_response(WrongMethod(f"this path takes {' or '.join(methods)}"), identity)
        response.headers["Allow"] = ", ".join(methods)
        return response
    name = request.path.rstrip("/").rpartition("/")[2].lower()
    meant = [path for path in dispatcher.routes if path.lower().endswith(f"/{name}")]
    hint = f"did you mean {meant[0]}?" if meant else "/openapi.json lists them"
    return error_response(NoSuchPath(f"there is no path {quote(request.path)}; {hint}"), identity)
