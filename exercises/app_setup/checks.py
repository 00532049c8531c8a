from warmcache.grading.disk_rules import require_restarts_warm
from warmcache.grading.trial import Trial

PRELOAD = ["jax"] * 2


def check(trial: Trial) -> str:
    require_restarts_warm(trial, restarts=1)
    return "The second process found every program on disk, and compiled nothing."
