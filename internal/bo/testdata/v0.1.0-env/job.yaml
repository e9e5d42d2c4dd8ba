kind: bo
command: [sh, trial.sh, "{x}"]
env: {API_KEY: made-up-key-1234}
params:
  x: {type: float, low: 0, high: 1}
trials: 3
seed: 1
