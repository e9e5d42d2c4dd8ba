// A choice among C options, identified by effects that sum to zero.
data {
  int<lower=1> N, K, C;
  matrix[N, K] x;
  array[N] int<lower=1, upper=C> y;
}
parameters {
  sum_to_zero_vector[C] alpha;
  array[K] sum_to_zero_vector[C] effect;
}
model {
  matrix[K, C] beta;
  alpha ~ normal(0, 2);
  for (k in 1:K) {
    effect[k] ~ normal(0, 2);
    beta[k] = effect[k]';
  }
  y ~ categorical_logit_glm(x, alpha, beta);
}
