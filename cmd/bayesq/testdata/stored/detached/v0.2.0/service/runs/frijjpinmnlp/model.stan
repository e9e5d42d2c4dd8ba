// Every part has an exact posterior. The pair gives the metric a correlation to store.
data {
  int N;
  int J;
  array[N] int<lower=1, upper=J> group;
  vector[N] y;
}
parameters {
  vector[J] mu;
  vector[2] pair;
  int<lower=0, upper=1> coin;
}
model {
  mu ~ normal(0, 10);
  y ~ normal(mu[group], 1);
  pair[1] ~ normal(0, 1);
  pair[2] ~ normal(pair[1], 0.1);
  coin ~ bernoulli(0.3);
}
generated quantities {
  real gap = mu[2] - mu[1];
}
