"""Import this first. The first argument is the `time.time()` at which the process was started."""

import json
import sys
import time

_last, _stages = float(sys.argv[1]), {}


def lap(stage):
    global _last
    now = time.time()
    _stages[stage], _last = now - _last, now


def finish(scores):
    print(json.dumps({"stages": _stages, "scores": scores.ravel().tolist()}))
