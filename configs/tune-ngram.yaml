# Searches for the n-gram settings with the lowest perplexity on held-out text.
# It needs only bayesq, on the PATH: go install ./cmd/bayesq
kind: bo
command: [sh, tune-ngram.sh, "{trial_dir}/model", "{order}", "{smoothing}", "{k}"]
value_pattern: '"perplexity": ([^,]+)'
params:
  order:     {type: int, low: 1, high: 5}
  smoothing: {type: choice, values: [kneser-ney, katz, add-k]}
  k:         {type: float, low: 1e-4, high: 1, log: true}
trials: 16
parallel: 2
seed: 1
