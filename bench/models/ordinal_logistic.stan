// Ratings on an ordered scale, with an effect for each rater.
data {
  int<lower=1> N, K, J;
  int<lower=2> C;
  matrix[N, K] x;
  array[N] int<lower=1, upper=J> rater;
  array[N] int<lower=1, upper=C> y;
}
parameters {
  vector[K] beta;
  ordered[C - 1] cut;
  real<lower=0> tau;
  vector<multiplier=tau>[J] leniency;
}
model {
  beta ~ normal(0, 2);
  cut ~ student_t(3, 0, 3);
  tau ~ exponential(1);
  leniency ~ normal(0, tau);
  y ~ ordered_logistic(x * beta + leniency[rater], cut);
}
