# 67 heads in 100 simulated tosses. The exact posterior is Beta(68, 34), with mean 2/3.
kind: mcmc
model: coin.stan
data: coin.csv
seed: 1
