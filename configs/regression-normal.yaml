# A simulated line, y = 1 + 2x, with one outlier, which drags this fit. Compare regression-student.yaml.
kind: mcmc
model: regression-normal.stan
data: regression.csv
seed: 1
