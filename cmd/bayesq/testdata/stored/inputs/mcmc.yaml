kind: mcmc
model: groups.stan
data: groups.csv
chains: 2
draws: 200
seed: 1
max_rhat: 1.1
min_ess: 50
