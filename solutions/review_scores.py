# Why it works: The arrays keep their length. A review that is
# not trusted gets a weight of zero, so it has no effect on
# either sum.
import jax
import jax.numpy as jnp


@jax.jit
def weighted_score(stars, votes):
    return jnp.sum(stars * votes) / jnp.sum(votes)


def jit_with_warm_cache(stars, votes, fewest_votes):
    trusted = votes >= fewest_votes
    return weighted_score(stars, votes * trusted)
