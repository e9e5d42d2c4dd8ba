kind: bo
command: [sh, trial.sh, '{trial}', '{x}', '{shape}']
params:
  x: {type: float, low: 0, high: 1}
  shape: {type: choice, values: [round, square]}
direction: minimize
trials: 8
seed: 1
parallel: 1
acquisition: ei
kappa: 2
hyperparameters: map
