"""Admission control: limits on a request body's size and upload time, and on the requests in flight."""

import asyncio

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rare_ocr.server.quota import Quota, get_client_address

MAX_BODY_BYTES = 64 << 20
MAX_CLIENT_REQUESTS_IN_FLIGHT = 128
MAX_REQUESTS_IN_FLIGHT = 256
MAX_CLIENT_BYTES_IN_FLIGHT = 256 << 20
MAX_BYTES_IN_FLIGHT = 512 << 20
UPLOAD_TIMEOUT_SECONDS = 60.0
UPLOAD_IDLE_TIMEOUT_SECONDS = 10.0


class AdmissionControlMiddleware:
    """ASGI middleware that applies the limits while the application receives a body.

    Bytes count as they arrive, and a request counts once its body is complete. A stalled upload therefore holds only
    the bytes that it has sent. FastAPI's `max_body_size` covers just one of these limits, and responds in plain text.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._request_quota = Quota(client_limit=MAX_CLIENT_REQUESTS_IN_FLIGHT, total_limit=MAX_REQUESTS_IN_FLIGHT)
        self._byte_quota = Quota(client_limit=MAX_CLIENT_BYTES_IN_FLIGHT, total_limit=MAX_BYTES_IN_FLIGHT)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "POST":
            return await self._app(scope, receive, send)
        upload = _Upload(scope, receive, self._request_quota, self._byte_quota)
        try:
            await self._app(scope, upload.receive_message, send)
        finally:
            upload.release_quotas()


class _Upload:
    """One request's body, and the quota that it holds."""

    def __init__(self, scope: Scope, receive: Receive, request_quota: Quota, byte_quota: Quota) -> None:
        self._client = get_client_address(scope)
        self._declared_bytes = int(Headers(scope=scope).get("content-length", 0))
        self._receive = receive
        self._request_quota = request_quota
        self._byte_quota = byte_quota
        self._deadline = asyncio.get_running_loop().time() + UPLOAD_TIMEOUT_SECONDS
        self._received_bytes = 0
        self._is_admitted = False

    async def receive_message(self) -> Message:
        if self._is_admitted:
            return await self._receive()  # only a disconnect can follow
        if not self._received_bytes:
            # Reject before `100 Continue`, so that the client need not send the body.
            _check_body_size(self._declared_bytes)
            if not self._byte_quota.has_capacity(self._client, self._declared_bytes):
                raise _create_overload_error()
        message = await self._receive_with_timeouts()
        chunk_bytes = len(message.get("body", b""))
        _check_body_size(self._received_bytes + chunk_bytes)
        if not self._byte_quota.try_acquire(self._client, chunk_bytes):
            raise _create_overload_error()
        self._received_bytes += chunk_bytes
        if not message.get("more_body"):
            self._is_admitted = self._request_quota.try_acquire(self._client, 1)
            if not self._is_admitted:
                raise _create_overload_error()
        return message

    def release_quotas(self) -> None:
        self._byte_quota.release_amount(self._client, self._received_bytes)
        if self._is_admitted:
            self._request_quota.release_amount(self._client, 1)

    async def _receive_with_timeouts(self) -> Message:
        idle_deadline = asyncio.get_running_loop().time() + UPLOAD_IDLE_TIMEOUT_SECONDS
        try:
            async with asyncio.timeout_at(min(self._deadline, idle_deadline)):
                return await self._receive()
        except TimeoutError:
            if idle_deadline < self._deadline:
                message = f"the upload was idle for {UPLOAD_IDLE_TIMEOUT_SECONDS:g} seconds"
            else:
                message = f"the upload took more than {UPLOAD_TIMEOUT_SECONDS:g} seconds"
            raise HTTPException(408, message, {"Connection": "close"}) from None


def _check_body_size(byte_count: int) -> None:
    if byte_count > MAX_BODY_BYTES:
        raise HTTPException(413, f"the request body exceeds the limit of {MAX_BODY_BYTES >> 20} MiB")


def _create_overload_error() -> HTTPException:
    return HTTPException(503, "too many requests or bytes are in flight; retry later", {"Retry-After": "1"})
