// A funnel of correlated pairs of effects. The data are simulated.
data { int J; array[J] vector[2] y; }
parameters { vector[2] mu; vector<lower=0>[2] tau; cholesky_factor_corr[2] L; array[J] vector[2] b; }
model {
  mu ~ normal(0, 5);
  tau ~ normal(0, 2);
  L ~ lkj_corr_cholesky(2);
  b ~ multi_normal_cholesky(mu, diag_pre_multiply(tau, L));
  for (j in 1:J) y[j] ~ normal(b[j], 1);
}
generated quantities { int small_first = tau[1] < 0.2; int small_second = tau[2] < 0.2; int positive = L[2, 1] > 0; }
