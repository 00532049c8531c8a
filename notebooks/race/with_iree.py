"""The MLP from a .vmfb, which holds the weights too."""

import iree.runtime
import numpy as np
from stopwatch import finish, lap

image = np.load("image.npy")
lap("imports")

module = iree.runtime.load_vm_flatbuffer_file("mlp.vmfb", driver="local-task")
lap("load")

scores = module.main(image).to_host()
lap("run")
finish(scores)
