// Two instruments measure one quantity: the first drops readings outside its
// range, and the second counts those above its ceiling.
data {
  int<lower=0> N_kept, N_exact, N_above;
  real low, high, ceiling;
  vector<lower=low, upper=high>[N_kept] kept;
  vector<upper=ceiling>[N_exact] exact;
}
parameters {
  real mu;
  real<lower=0> sigma;
}
model {
  mu ~ normal(0, 5);
  sigma ~ lognormal(0, 1);
  kept ~ normal(mu, sigma) T[low, high];
  exact ~ normal(mu, sigma);
  target += N_above * normal_lccdf(ceiling | mu, sigma);
}
