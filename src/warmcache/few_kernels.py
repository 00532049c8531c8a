"""A kernel manager that saves memory on Binder and hubs, by stopping the longest unused kernels."""

from typing import Any

from jupyter_server.services.kernels.kernelmanager import AsyncMappingKernelManager
from traitlets import Int


class FewKernels(AsyncMappingKernelManager):
    most = Int(3, min=1, config=True, help="Idle kernels beyond this number are stopped.")

    async def start_kernel(self, **options: Any) -> str:  # type: ignore[override]
        kernels: dict[str, Any] = {name: self.get_kernel(name) for name in self.list_kernel_ids()}
        idle = [name for name, kernel in kernels.items() if _is_idle(kernel)]
        idle.sort(key=lambda name: kernels[name].last_activity)
        for name in idle[: max(0, len(kernels) + 1 - self.most)]:
            await self.shutdown_kernel(name)
        started: str = await super().start_kernel(**options)
        return started


def _is_idle(kernel: Any) -> bool:
    return bool(getattr(kernel, "execution_state", None) == "idle")
