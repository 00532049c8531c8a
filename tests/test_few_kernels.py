"""Binder's limit on the number of kernels, tested with real kernels."""

import asyncio
import json

import pytest
from jupyter_client.kernelspec import KernelSpecManager
from traitlets import import_item

from warmcache.course.content import ROOT

pytestmark = pytest.mark.any_jax


@pytest.mark.slow
def test_new_kernel_stops_the_longest_unused_and_spares_a_busy_one(tmp_path):
    config = json.loads((ROOT / "binder" / "jupyter_server_config.json").read_text())
    manager = import_item(config["ServerApp"]["kernel_manager_class"])(
        root_dir=str(tmp_path),
        connection_dir=str(tmp_path),
        kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),
    )

    async def run(name, code, state):
        kernel = manager.get_kernel(name)
        client = kernel.client()
        client.start_channels()
        await client.wait_for_ready(60)
        before = kernel.last_activity
        while kernel.last_activity == before or kernel.execution_state != state:
            client.execute(code)
            await asyncio.sleep(0.2)
        client.stop_channels()

    async def open_four_lessons():
        try:
            busy, reused, unused = [await manager.start_kernel() for _ in range(3)]
            await run(busy, "import time; time.sleep(600)", "busy")
            await run(unused, "1", "idle")
            await run(reused, "1", "idle")
            new = await manager.start_kernel()
            assert manager.list_kernel_ids() == [busy, reused, new]
        finally:
            await manager.shutdown_all(now=True)

    asyncio.run(asyncio.wait_for(open_four_lessons(), 120))
