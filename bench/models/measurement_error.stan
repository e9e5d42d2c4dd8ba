// A regression on a predictor that is seen only through noise of known size.
data {
  int<lower=1> N;
  vector[N] x_seen, y;
  vector<lower=0>[N] x_error;
}
parameters {
  real alpha, beta, mu_x;
  real<lower=0> sigma, sigma_x;
  vector<offset=x_seen, multiplier=x_error>[N] x;
}
model {
  {alpha, beta, mu_x} ~ normal(0, 5);
  sigma ~ cauchy(0, 2);
  sigma_x ~ cauchy(0, 2);
  x ~ normal(mu_x, sigma_x);
  x_seen ~ normal(x, x_error);
  y ~ normal(alpha + beta * x, sigma);
}
