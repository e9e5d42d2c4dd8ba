// A funnel of log odds, with the priors collected in a variable as brms writes them. The data are simulated.
data { int J; array[J] int trials; array[J] int y; }
parameters { real Intercept; real<lower=0> sd_1; vector[J] r_1; }
transformed parameters {
  real lprior = 0;
  lprior += student_t_lpdf(Intercept | 3, 0, 2.5);
  lprior += student_t_lpdf(sd_1 | 3, 0, 2.5) - 1 * student_t_lccdf(0 | 3, 0, 2.5);
}
model {
  target += binomial_logit_lpmf(y | trials, Intercept + r_1);
  target += lprior;
  target += normal_lpdf(r_1 | 0, sd_1);
}
generated quantities { int small = sd_1 < 0.1; }
