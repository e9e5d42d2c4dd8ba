# Random-walk Metropolis on the mean of 20 simulated values. About 46% of proposals are accepted,
# and the exact posterior is normal with mean 0.8625 and standard deviation 0.2236.
kind: mcmc
model: metropolis.stan
data: metropolis.json
sampler: metropolis
step_size: 0.5 # the standard deviation of a proposal
chains: 1
warmup: 5000
draws: 45000
seed: 1
