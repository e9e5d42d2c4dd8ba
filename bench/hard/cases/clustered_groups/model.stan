// The effects fall into two clusters, each a funnel. The data are simulated.
data { int J; vector[J] y; vector[J] se; }
parameters { ordered[2] mu; real<lower=0> tau; vector[J] theta; }
model {
  mu ~ normal(0, 5);
  tau ~ normal(0, 1);
  for (j in 1:J) {
    vector[2] lp;
    for (k in 1:2) lp[k] = log(0.5) + normal_lpdf(theta[j] | mu[k], tau);
    target += log_sum_exp(lp);
  }
  y ~ normal(theta, se);
}
generated quantities { int small = tau < 0.1; }
