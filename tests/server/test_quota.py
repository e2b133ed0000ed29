import asyncio

from rare_ocr.server.quota import Quota


def test_quota_makes_only_the_client_at_its_limit_wait():
    quota = Quota(client_limit=10, total_limit=15)
    granted = []

    async def reserve_briefly(client, amount):
        async with quota.reserve_amount(client, amount):
            granted.append((client, amount))

    async def run_scenario():
        async with asyncio.TaskGroup() as tasks, quota.reserve_amount("a", 8):
            for client, amount in [("a", 3), ("b", 8), ("b", 7), ("c", 99)]:
                tasks.create_task(reserve_briefly(client, amount))
            await asyncio.sleep(0)
            assert granted == [("b", 7)]

    asyncio.run(run_scenario())
    assert granted == [("b", 7), ("a", 3), ("b", 8), ("c", 99)]
