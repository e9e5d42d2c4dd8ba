// Each rate is pooled with heavy tails, or an outlier. The data are simulated.
data { int J; array[J] int y; }
parameters { real mu; real<lower=0> tau; vector[J] theta; }
model {
  mu ~ normal(2, 1);
  tau ~ normal(0, 0.5);
  for (j in 1:J) target += log_mix(0.9, student_t_lpdf(theta[j] | 4, mu, tau), normal_lpdf(theta[j] | mu, 2));
  y ~ poisson_log(theta);
}
generated quantities { int small = tau < 0.05; }
