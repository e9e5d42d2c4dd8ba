# Simulated values from two normals, at -2 and 2. Each value has an integer label, so the mean of
# z[n], less 1, is the probability that value n comes from the second.
kind: mcmc
model: mixture.stan
data: mixture.csv
seed: 1
