# Tunes a small neural network with a conditional space, a constraint and early stopping. It needs Python with scikit-learn.
kind: bo
command: [python3, digits.py, "--width={width}", "--rate={rate}", "--solver={solver}", "--momentum={momentum}", "{nesterov}"]
env: {OMP_NUM_THREADS: 1}
params:
  width:    {type: int, low: 8, high: 256, log: true}
  rate:     {type: float, low: 1e-4, high: 1, log: true}
  solver:   {type: choice, values: [sgd, adam]}
  momentum: {type: float, low: 0, high: 0.99, when: {solver: [sgd]}}
  nesterov: {type: flag, when: {solver: [sgd]}}
constraints: ["kilobytes <= 40"]
early_stopping: true
trials: 25
parallel: 2
seed: 1
