// Several regressions on the same predictors, with correlated errors.
data {
  int<lower=1> N, K, D;
  array[N] vector[K] x;
  array[N] vector[D] y;
}
parameters {
  matrix[D, K] beta;
  corr_matrix[D] correlation;
  vector<lower=0>[D] scale;
}
model {
  array[N] vector[D] mu;
  for (n in 1:N) {
    mu[n] = beta * x[n];
  }
  to_vector(beta) ~ double_exponential(0, 2);
  correlation ~ lkj_corr(2);
  scale ~ cauchy(0, 2.5);
  y ~ multi_normal(mu, quad_form_diag(correlation, scale));
}
