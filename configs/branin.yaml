# Minimise Branin's function, computed by an external command. Its minimum is 0.397887.
# To tune your own program, change command and params: the last line that it prints is the value.
kind: bo
command: [awk, -f, branin.awk, --, "{x1}", "{x2}"]
params:
  x1: {type: float, low: -5, high: 10}
  x2: {type: float, low: 0, high: 15}
trials: 40
parallel: 4
seed: 1
