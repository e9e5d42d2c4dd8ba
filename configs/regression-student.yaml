# A simulated line, y = 1 + 2x, with one outlier, which heavy tails absorb. Compare regression-normal.yaml.
kind: mcmc
model: regression-student.stan
data: regression.csv
seed: 1
