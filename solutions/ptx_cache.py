# Why it works: the entry's name is a hash of everything that the PTX depends on, so any change
# leads to a different file. The PTX is stored as JSON. A JSON file that was cut in half cannot be
# parsed, so a damaged entry becomes an ordinary cache miss. This solution does two more things than
# the task requires. The compiler's versions are in the key. And the entry is written under a
# temporary name and then renamed, so that no other process can read an incomplete file.
# In a real service: if a kernel uses helpers or global settings, also put their source code and
# values into the key.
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
