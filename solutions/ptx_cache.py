# Why it works: the entry is named after a hash of all that the PTX depends on, so a change leads to
# another file. Half a JSON document does not parse, which turns damage into an ordinary miss. Two
# things go beyond the task: the compiler's versions are in the key, and the entry is written under
# another name and then renamed, so that no other process ever sees it half done.
# In a real service: if a kernel uses helpers or global settings, put their source and values into
# the key too.
import hashlib
import inspect
import json
import uuid
from importlib.metadata import version
from pathlib import Path

from numba import cuda

COMPILER = [version(name) for name in ("numba", "numba-cuda", "nvidia-nvvm")]


def jit_with_warm_cache(kernel, signature, cc, cache_dir):
    key = json.dumps([inspect.getsource(kernel), signature, cc, COMPILER])
    entry = Path(cache_dir) / f"{hashlib.sha256(key.encode()).hexdigest()}.json"
    try:
        return json.loads(entry.read_text())["ptx"]
    except (FileNotFoundError, json.JSONDecodeError):
        pass
    ptx, _ = cuda.compile_ptx(kernel, signature, cc=cc)
    unfinished = entry.with_suffix(f".{uuid.uuid4()}.unfinished")
    unfinished.write_text(json.dumps({"ptx": ptx}))
    unfinished.replace(entry)
    return ptx
