// Each effect is pooled, or an outlier. The data are simulated.
data { int J; vector[J] y; vector[J] se; }
parameters { real mu; real<lower=0> tau; vector[J] theta; }
model {
  mu ~ normal(0, 5);
  tau ~ normal(0, 1);
  for (j in 1:J) target += log_mix(0.9, normal_lpdf(theta[j] | mu, tau), normal_lpdf(theta[j] | mu, 5));
  y ~ normal(theta, se);
}
generated quantities { int small = tau < 0.1; }
