// A funnel whose mean and scale have flat priors, and so no evidence. The data are simulated.
data { int J; vector[J] y; vector[J] se; }
parameters { real mu; real<lower=0> tau; vector[J] theta; }
model {
  theta ~ normal(mu, tau);
  y ~ normal(theta, se);
}
generated quantities { int small = tau < 0.3; }
