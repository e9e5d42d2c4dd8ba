// Two clusters of rates, with counts that leave some groups between them. The data are simulated.
data { int J; array[J] int y; }
parameters { ordered[2] mu; real<lower=0> tau; vector[J] theta; }
model {
  mu ~ normal(2, 1);
  tau ~ normal(0, 0.5);
  for (j in 1:J) target += log_mix(0.5, normal_lpdf(theta[j] | mu[1], tau), normal_lpdf(theta[j] | mu[2], tau));
  y ~ poisson_log(theta);
}
generated quantities { int small = tau < 0.05; }
