"""Validation of `Host` and `Origin`, against DNS rebinding and cross-site requests to a server on loopback."""

import ipaddress
import socket
from collections.abc import Collection
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from rare_ocr.server.errors import create_error_response


def select_allowed_hosts(bind_host: str, extra_hosts: Collection[str]) -> list[str] | None:
    """The names to accept beside loopback, or None for a public server without `extra_hosts`."""
    if _is_loopback_hostname(bind_host):
        return list(extra_hosts)
    addresses = socket.getaddrinfo(bind_host or None, 0, flags=socket.AI_PASSIVE)
    if extra_hosts or all(_is_loopback_hostname(str(address[0])) for *_, address in addresses):
        return [bind_host, *extra_hosts]
    return None


class HostValidationMiddleware:
    """ASGI middleware that responds with 403 to a foreign `Host` or `Origin`.

    `Host` must name loopback or one of `allowed_hosts`. `Origin`, if present, must be the request's own origin or name
    one of `allowed_hosts`. Starlette's `TrustedHostMiddleware` does not check `Origin`, and responds in plain text.
    """

    def __init__(self, app: ASGIApp, allowed_hosts: Collection[str]) -> None:
        self._app = app
        self._allowed_hosts = {host.lower().strip("[]") for host in allowed_hosts if host}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (header := self._find_foreign_header(Headers(scope=scope))):
            message = f"{header} is not allowed; to allow its host name, start the server with --allow-host NAME"
            return await create_error_response(403, message)(scope, receive, send)
        await self._app(scope, receive, send)

    def _find_foreign_header(self, headers: Headers) -> str | None:
        host = headers.get("host", "localhost")  # optional in HTTP/1.0, which no browser sends
        hostname = _parse_hostname(f"//{host}")
        if hostname not in self._allowed_hosts and not _is_loopback_hostname(hostname):
            return f"Host {host!r}"
        origin = headers.get("origin")
        if origin is None or origin in (f"http://{host}", f"https://{host}"):
            return None
        return None if _parse_hostname(origin) in self._allowed_hosts else f"Origin {origin!r}"


def _parse_hostname(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _is_loopback_hostname(hostname: str) -> bool:
    try:
        return ipaddress.ip_address(hostname).is_loopback
    except ValueError:
        return hostname == "localhost" or hostname.endswith(".localhost")
