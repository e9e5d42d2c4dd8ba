// Proportions whose predictor is sometimes missing; the gaps are parameters.
data {
  int<lower=0> N_seen, N_missing;
  array[N_seen] int<lower=1> at_seen;
  array[N_missing] int<lower=1> at_missing;
  vector[N_seen] x_seen;
  vector<lower=0, upper=1>[N_seen + N_missing] y;
}
parameters {
  real alpha, beta;
  real<lower=0> precision;
  vector[N_missing] x_missing;
}
model {
  vector[N_seen + N_missing] x;
  x[at_seen] = x_seen;
  x[at_missing] = x_missing;
  x_missing ~ std_normal();
  alpha ~ logistic(0, 1);
  beta ~ normal(0, 2);
  precision ~ pareto_type_2(0, 20, 1.5);
  y ~ beta_proportion(inv_logit(alpha + beta * x), precision);
}
