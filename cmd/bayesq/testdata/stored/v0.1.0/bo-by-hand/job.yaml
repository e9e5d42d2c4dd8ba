kind: bo
params:
  x: {type: float, low: 0, high: 1}
direction: minimize
trials: 50
seed: 1
parallel: 1
acquisition: ei
kappa: 2
hyperparameters: map
