// Each effect has one of two scales, which shrink together. The data are simulated.
data { int J; vector[J] y; vector[J] se; }
parameters { real mu; real<lower=0> tau; vector[J] theta; }
model {
  mu ~ normal(0, 5);
  tau ~ normal(0, 1);
  for (j in 1:J) target += log(0.8 * exp(normal_lpdf(theta[j] | mu, tau)) + 0.2 * exp(normal_lpdf(theta[j] | mu, 3 * tau)));
  y ~ normal(theta, se);
}
generated quantities { int small = tau < 0.1; }
