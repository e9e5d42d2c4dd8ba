kind: mcmc
model: mean.stan
data: groups.csv
sampler: pathfinder
chains: 1
starts: 2
draws: 100
seed: 1
