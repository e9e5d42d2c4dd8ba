data {
  int<lower=1> N;
  vector[N] y;
}
parameters {
  real mu;  // with a flat prior
}
model {
  y ~ normal(mu, 1);
}
