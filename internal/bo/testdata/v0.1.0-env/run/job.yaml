kind: bo
command: [sh, trial.sh, '{x}']
params:
  x: {type: float, low: 0, high: 1}
env:
  API_KEY: made-up-key-1234
direction: minimize
trials: 3
seed: 1
parallel: 1
acquisition: ei
kappa: 2
hyperparameters: map
