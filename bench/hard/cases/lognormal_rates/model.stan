// A funnel of positive effects. The data are simulated.
data { int J; vector[J] exposure; array[J] int y; }
parameters { real mu; real<lower=0> tau; vector<lower=0>[J] rate; }
model {
  mu ~ normal(0, 2);
  tau ~ normal(0, 1);
  rate ~ lognormal(mu, tau);
  y ~ poisson(rate .* exposure);
}
generated quantities { int small = tau < 0.1; }
