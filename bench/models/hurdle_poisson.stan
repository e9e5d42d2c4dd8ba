// Zero with some probability, otherwise a Poisson count truncated at one.
data {
  int<lower=1> N;
  vector[N] x;
  array[N] int<lower=0> y;
}
parameters {
  real<lower=0, upper=1> p_zero;
  real alpha, beta;
}
model {
  p_zero ~ beta(2, 2);
  alpha ~ normal(0, 2);
  beta ~ std_normal();
  for (n in 1:N) {
    (y[n] == 0) ~ bernoulli(p_zero);
    if (y[n] > 0) {
      y[n] ~ poisson(exp(alpha + beta * x[n])) T[1, ];
    }
  }
}
