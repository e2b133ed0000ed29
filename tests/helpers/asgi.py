"""Driving an ASGI application message by message, without a socket."""

import asyncio
import json

from tests.helpers.serving import MULTIPART_HEADERS


class AsgiRequest:
    """A running POST request, whose body and disconnect the test controls."""

    def __init__(self, app, route="/read", client="client-a", content_length=None):
        headers = MULTIPART_HEADERS | ({} if content_length is None else {"Content-Length": str(content_length)})
        scope = {
            "type": "http",
            "method": "POST",
            "path": route,
            "query_string": b"",
            "headers": [(name.lower().encode(), value.encode()) for name, value in headers.items()],
            "client": (client, 1),
        }
        self._incoming = asyncio.Queue()
        self._outgoing = asyncio.Queue()
        self.task = asyncio.create_task(app(scope, self._incoming.get, self._outgoing.put))

    async def send_body(self, body, *, more_body=False):
        self._incoming.put_nowait({"type": "http.request", "body": body, "more_body": more_body})
        await wait_until(lambda: self._incoming.empty() or self.task.done())

    async def disconnect(self):
        self._incoming.put_nowait({"type": "http.disconnect"})
        await wait_until(self._incoming.empty)

    async def get_response(self):
        """The status code and the JSON body."""
        await asyncio.wait_for(self.task, 60)
        status_code = self._outgoing.get_nowait()["status"]
        return status_code, json.loads(self._outgoing.get_nowait()["body"])


async def wait_until(predicate):
    async with asyncio.timeout(60):
        while not predicate():
            await asyncio.sleep(0.001)
