data {
  int<lower=1> N;
  int<lower=1> J;
  array[N] int<lower=1, upper=J> group;
  vector[N] y;
}
parameters {
  real mu;
  real<lower=0> tau;
  real<lower=0> sigma;
  vector<offset=mu, multiplier=tau>[J] theta;
}
model {
  mu ~ normal(50, 20);
  tau ~ normal(0, 10);
  sigma ~ normal(0, 20);
  theta ~ normal(mu, tau);
  y ~ normal(theta[group], sigma);
}
