data {
  int<lower=1> N;
  array[N] int<lower=0> count;
}
transformed data {
  real alpha = 1.0 * N / sum(count);
}
parameters {
  real<lower=0> lambda1;
  real<lower=0> lambda2;
  int<lower=1, upper=N> tau;  // the first day at lambda2; uniform, since it has no prior
}
model {
  lambda1 ~ exponential(alpha);
  lambda2 ~ exponential(alpha);
  for (i in 1:N) {
    count[i] ~ poisson(i < tau ? lambda1 : lambda2);
  }
}
