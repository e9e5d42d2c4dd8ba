kind: mcmc
model: wall.stan
chains: 1
draws: 600
thin: 10
seed: 1
max_rhat: 2
min_ess: 0
