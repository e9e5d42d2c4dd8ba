# On which day did the rate change? The counts are simulated: 18 a day, then 24 from day 45.
kind: mcmc
model: change-point.stan
data: change-point.csv
seed: 1
