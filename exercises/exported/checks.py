from warmcache.grading import rules, shipping
from warmcache.grading.answer import Answer
from warmcache.grading.trial import Trial


def serve(answer: Answer) -> None:
    shipping.serve_both(answer, list)  # a list arrives as a JAX array


def check(trial: Trial) -> str:
    trial.run(shipping.build_both, "the build")
    shipping.require_built(trial, *shipping.OFFSETS)
    rules.require_warm_answers(trial.run(serve, "the server"))
    return "One file serves every length, at the price of one compile for each."
