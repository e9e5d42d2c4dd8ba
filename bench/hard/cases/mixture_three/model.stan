// Three components, and so six labellings. The data are simulated.
data { int N; vector[N] y; }
parameters { simplex[3] w; vector[3] mu; }
model {
  w ~ dirichlet(rep_vector(3, 3));
  mu ~ normal(0, 6);
  for (n in 1:N) {
    vector[3] terms = log(w);
    for (k in 1:3) terms[k] += normal_lpdf(y[n] | mu[k], 0.5);
    target += log_sum_exp(terms);
  }
}
generated quantities { int first_lowest = mu[1] == min(mu); int first_negative = mu[1] < -2; }
