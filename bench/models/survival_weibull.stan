// Weibull accelerated failure times, some censored on the right.
data {
  int<lower=0> N, M, K;
  vector<lower=0>[N] t_event;
  vector<lower=0>[M] t_censored;
  matrix[N, K] x_event;
  matrix[M, K] x_censored;
}
parameters {
  real<lower=0> shape;
  real intercept;
  vector[K] beta;
}
model {
  shape ~ gamma(2, 1);
  intercept ~ normal(0, 3);
  beta ~ std_normal();
  t_event ~ weibull(shape, exp(intercept + x_event * beta));
  target += weibull_lccdf(t_censored | shape, exp(intercept + x_censored * beta));
}
generated quantities {
  real t_new = weibull_rng(shape, exp(intercept));
}
