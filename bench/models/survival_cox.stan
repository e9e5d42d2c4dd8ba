// Cox's partial likelihood. Subjects come in order of decreasing time, so the
// set at risk grows by one at each step.
data {
  int<lower=1> N, K;
  matrix[N, K] x;
  array[N] int<lower=0, upper=1> died;
}
parameters {
  vector[K] beta;
}
model {
  vector[N] log_hazard = x * beta;
  real log_at_risk = negative_infinity();
  beta ~ normal(0, 2);
  for (n in 1:N) {
    log_at_risk = log_sum_exp(log_at_risk, log_hazard[n]);
    if (died[n]) {
      target += log_hazard[n] - log_at_risk;
    }
  }
}
generated quantities {
  vector[K] hazard_ratio = exp(beta);
}
