"""Accounting for a resource that clients share. A client is identified by its IP address."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.types import Scope


def get_client_address(scope: Scope) -> str:
    return scope["client"][0] if scope.get("client") else ""


class Quota:
    """A total limit, and a lower one for each client so that none can take it all. For the event loop's thread."""

    def __init__(self, *, client_limit: int, total_limit: int) -> None:
        self._client_limit = client_limit
        self._total_limit = total_limit
        self._usage = Counter[str]()
        self._released = asyncio.Event()

    def has_capacity(self, client: str, amount: int) -> bool:
        return self._usage[client] + amount <= self._client_limit and self._usage.total() + amount <= self._total_limit

    def try_acquire(self, client: str, amount: int) -> bool:
        if not self.has_capacity(client, amount):
            return False
        self._usage[client] += amount
        return True

    def release_amount(self, client: str, amount: int) -> None:
        self._usage -= Counter({client: amount})  # also deletes the client's key at zero
        self._released.set()

    @asynccontextmanager
    async def reserve_amount(self, client: str, amount: int) -> AsyncIterator[None]:
        """Wait for capacity and hold it. An amount above the client's limit reserves that whole limit."""
        amount = min(amount, self._client_limit)
        while not self.try_acquire(client, amount):
            self._released.clear()
            await self._released.wait()
        try:
            yield
        finally:
            self.release_amount(client, amount)
