"""A real kernel, for tests."""

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager


class Kernel:
    def __init__(self, folder):
        self.manager = KernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
        self.manager.start_kernel(cwd=str(folder))
        self.client = self.manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(60)

    def close(self):
        self.client.stop_channels()
        self.manager.shutdown_kernel(now=True)

    def run(self, code, meanwhile=lambda: None):
        """Run a cell, and return all the text that it shows when it has finished."""
        shown = {}

        def collect(message):
            content = message["content"]
            if message["msg_type"] == "execute_input":
                meanwhile()
            place = content.get("transient", {}).get("display_id", len(shown))
            text = content.get("text") or content.get("data", {}).get("text/plain", "")
            shown[place] = text + "".join(content.get("traceback", ()))

        options = {"output_hook": collect, "timeout": 120, "stop_on_error": False}
        self.failed = self.client.execute_interactive(code, **options)["content"]["status"] != "ok"
        return " ".join("".join(shown.values()).split())
