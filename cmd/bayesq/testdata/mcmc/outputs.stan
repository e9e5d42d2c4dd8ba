parameters {
  matrix[2, 2] m;
  int<lower=1, upper=3> k;
}
transformed parameters {
  real total = sum(m);
}
model {
  to_vector(m) ~ normal(0.1 * k, 1);
}
generated quantities {
  real noise = normal_rng(0, 1);
}
