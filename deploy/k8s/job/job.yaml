kind: mcmc
model: model.stan
data: data.json
chains: 8
seed: 1
