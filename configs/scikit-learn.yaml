# Tunes a support vector regression by cross-validation. It needs Python with scikit-learn.
kind: bo
command: [python3, scikit-learn.py, "--C={C}", "--gamma={gamma}", "--epsilon={epsilon}", "--scaler={scaler}"]
env: {OMP_NUM_THREADS: 1}
params:
  C:       {type: float, low: 0.1, high: 1e4, log: true}
  gamma:   {type: float, low: 1e-4, high: 10, log: true}
  epsilon: {type: float, low: 0.1, high: 100, log: true}
  scaler:  {type: choice, values: [standard, minmax]}
trials: 25
parallel: 2
timeout: 10m
seed: 1
