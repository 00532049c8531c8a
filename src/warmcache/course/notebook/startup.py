"""Every kernel of this environment loads this, so that any cell of a lesson can be the first.

`kernel_hook.py` arranges that.
"""

import os
from pathlib import Path
from typing import Any

import warmcache
from warmcache.course.work import working_copy


def load_ipython_extension(shell: Any) -> None:
    if not working_copy.find(Path.cwd()):
        return
    from warmcache import lab
    from warmcache.course.notebook.lesson_cells import open_lesson

    warmcache.load_ipython_extension(shell)
    shell.push({"lab": lab}, interactive=False)
    if open_lesson():  # an answer may compile before the first cell has switched this cache off
        os.environ.pop("JAX_COMPILATION_CACHE_DIR", None)
