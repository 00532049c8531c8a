"""The frameworks that the tool watches. To add one, create a backend folder and list it here."""

from warmcache.backends import cuda, iree, jax, numba

BACKENDS = (jax.BACKEND, numba.BACKEND, cuda.BACKEND, iree.BACKEND)
TITLES = {backend.framework: backend.title for backend in BACKENDS}
