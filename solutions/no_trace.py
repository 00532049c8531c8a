# Why it works: the export replaces the trace, and the disk cache replaces the compile. Every
# process runs what it read from the file, so all of them ask for the same program. Nothing
# invalidates an export, so its name holds the version, and also JAX's version and platform.
# The file is renamed once it is complete, so that no other process can read half of it. Without
# `jax.jit` around `call`, every request would take JAX's slow Python path.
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
