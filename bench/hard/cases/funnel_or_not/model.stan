// Either all the effects are pooled, or none is. The data are simulated.
data { int J; vector[J] y; vector[J] se; }
parameters { real mu; real<lower=0> tau; vector[J] theta; }
model {
  mu ~ normal(0, 5);
  tau ~ normal(0, 1);
  target += log_mix(0.1, normal_lpdf(theta | mu, tau), normal_lpdf(theta | 0, 2));
  y ~ normal(theta, se);
}
generated quantities { int small = tau < 0.1; }
