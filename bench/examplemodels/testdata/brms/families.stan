// Calls a sample of brms's functions, on simulated data.
functions {
#include fun_asym_laplace.stan
#include fun_cholesky_cor_arma1.stan
#include fun_com_poisson.stan
#include fun_discrete_weibull.stan
#include fun_gen_extreme_value.stan
#include fun_gp_matern32.stan
#include fun_horseshoe.stan
#include fun_hurdle_gamma.stan
#include fun_hurdle_negbinomial.stan
#include fun_inv_gaussian.stan
#include fun_monotonic.stan
#include fun_normal_time.stan
#include fun_sequence.stan
#include fun_is_equal.stan
#include fun_stack_vectors.stan
#include fun_spd_gp_exp_quad.stan
#include fun_wiener_diffusion.stan
#include fun_xbeta.stan
#include fun_zero_inflated_poisson.stan
#include fun_zero_one_inflated_beta.stan
}
data {
  int N;
  array[N] int count;
  vector[N] amount, share, time;
  array[N] vector[1] x;
}
parameters {
  real mu;
  real<lower=0.3, upper=3> sigma, shape;
  real<lower=0.05, upper=0.9> p, q;
  vector[N] z;
  simplex[5] steps;
}
model {
  vector[N] smooth = gp_matern32(x, sigma, [shape]', z) + spd_gp_exp_quad(x, sigma, [shape]');
  target += normal_time_hom_lpdf(amount | smooth, sigma, cholesky_cor_arma1(p, q, 3), {3, 3}, {1, 4}, {3, 6});
  target += normal_lpdf(z | 0, scales_horseshoe(exp(z), p, sigma));
  target += xbeta_lpdf(share | inv_logit(z), shape, q);
  target += inv_gaussian_lpdf(time | exp(z), shape);
  for (n in 1:N) {
    target += asym_laplace_lpdf(amount[n] | mu + mo(steps, count[n]), sigma, p);
    target += com_poisson_log_lpmf(count[n] | z[n], shape);
    target += discrete_weibull_lpmf(count[n] | p, shape);
    target += gen_extreme_value_lpdf(time[n] | mu / 4, sigma, q / 4);
    target += hurdle_gamma_lpdf(amount[n] | shape, sigma, p);
    target += hurdle_neg_binomial_log_logit_lpmf(count[n] | z[n], shape, mu);
    target += wiener_diffusion_lpdf(time[n] | n % 2, sigma, q, p, z[n]);
    target += zero_inflated_poisson_log_lpmf(count[n] | z[n], p);
    target += zero_one_inflated_beta_lpdf(share[n] | inv_logit(z[n]), shape, p, q);
  }
}
