parameters {
  corr_matrix[2] Omega;
  simplex[1] whole;
  int<lower=0, upper=1> sure;
}
model {
  Omega ~ lkj_corr(3);
  target += 100 * sure;
}
generated quantities {
  real seven = 7;
  int never = Omega[1, 2] > 2;
}
