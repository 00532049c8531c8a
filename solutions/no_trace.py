# Why it works: the export avoids the trace, and the disk cache avoids the compile. Even the first
# process runs the function from the file, so it saves exactly the program that later processes look
# for. Nothing invalidates an export, so the file's name depends on the argument `version`, on JAX's
# version, and on the kind of device (CPU or GPU). The file is renamed when it is complete, so that
# no other process can read half of it. Without `jax.jit` around `call`, JAX would do slow extra
# work in Python for every request.
import hashlib
import uuid
from pathlib import Path

import jax
from jax import export


def set_up(cache_dir, function, version):
    global jitted
    jax.config.update("jax_compilation_cache_dir", cache_dir)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    name = f"{version} {jax.__version__} {jax.default_backend()}"
    file = Path(cache_dir, f"{hashlib.sha256(name.encode()).hexdigest()}.export")
    if not file.exists():
        example = jax.ShapeDtypeStruct(export.symbolic_shape("n"), "float32")
        file.parent.mkdir(parents=True, exist_ok=True)
        unfinished = file.with_name(f"{uuid.uuid4()}.unfinished")
        unfinished.write_bytes(export.export(jax.jit(function))(example).serialize())
        unfinished.replace(file)
    jitted = jax.jit(export.deserialize(file.read_bytes()).call)


def jit_with_warm_cache(x):
    return jitted(x)
