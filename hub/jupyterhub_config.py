"""One machine, and a Unix account for each learner. docs/hosting.md has the steps."""

import os
import sys
from pathlib import Path

c = get_config()  # noqa: F821

c.JupyterHub.bind_url = "http://127.0.0.1:8000"  # for a class, put a server with HTTPS in front
c.PAMAuthenticator.allowed_groups = {"warmcache"}

# This runs as the learner, so the copy is theirs. It overwrites nothing.
c.Spawner.cmd = ["sh", "-c", 'warmcache init my-course && exec jupyterhub-singleuser "$@"', "sh"]
c.Spawner.args = ["--ServerApp.kernel_manager_class=warmcache.few_kernels.FewKernels"]
c.Spawner.default_url = "/lab/tree/my-course/notebooks/00_start.ipynb"
c.Spawner.http_timeout = 120  # a whole room logs in at once
c.Spawner.environment = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}"}
