import numpy as np
import quantecon

chain = quantecon.tauchen(5, 0.9, 0.1)
path = chain.simulate(100, random_state=0)
incomes = np.random.default_rng(0).lognormal(size=200)
print(chain.stationary_distributions.round(4), path.sum(), quantecon.gini_coefficient(incomes))
