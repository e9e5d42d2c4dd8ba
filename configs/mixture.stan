data {
  int<lower=1> N;
  vector[N] y;
}
parameters {
  ordered[2] mu;  // the order keeps the components from swapping names
  real<lower=0> sigma;
  simplex[2] weight;
  array[N] int<lower=1, upper=2> z;
}
model {
  mu ~ normal(0, 5);
  sigma ~ normal(0, 2);
  for (n in 1:N) {
    z[n] ~ categorical(weight);
    y[n] ~ normal(mu[z[n]], sigma);
  }
}
