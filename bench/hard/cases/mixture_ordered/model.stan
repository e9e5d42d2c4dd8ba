// The same mixture with its labels fixed by an order, and a flat prior on the weights. The data are simulated.
data { int N; vector[N] y; }
parameters { simplex[3] w; ordered[3] mu; }
model {
  mu ~ normal(0, 6);
  for (n in 1:N) {
    vector[3] terms = log(w);
    for (k in 1:3) terms[k] += normal_lpdf(y[n] | mu[k], 0.5);
    target += log_sum_exp(terms);
  }
}
generated quantities { int heavy = max(w) > 0.5; }
