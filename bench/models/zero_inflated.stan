// Negative binomial counts with extra zeros; both parts have predictors.
functions {
  real zinb_lpmf(int y, real eta, real phi, real logit_zero) {
    real count = bernoulli_logit_lpmf(0 | logit_zero) + neg_binomial_2_log_lpmf(y | eta, phi);
    return y == 0 ? log_sum_exp(bernoulli_logit_lpmf(1 | logit_zero), count) : count;
  }
}
data {
  int<lower=1> N, K;
  matrix[N, K] x;
  array[N] int<lower=0> y;
}
parameters {
  real alpha, alpha_zero, beta_zero;
  vector[K] beta;
  real<lower=0> phi;
}
model {
  vector[N] eta = alpha + x * beta;
  vector[N] logit_zero = alpha_zero + beta_zero * x[ : , 1];
  [alpha, alpha_zero, beta_zero] ~ normal(0, 2);
  beta ~ std_normal();
  phi ~ gamma(2, 0.5);
  for (n in 1:N) {
    y[n] ~ zinb(eta[n], phi, logit_zero[n]);
  }
}
