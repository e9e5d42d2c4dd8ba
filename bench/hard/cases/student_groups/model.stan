// A funnel of heavy-tailed effects. The data are simulated.
data { int J; vector[J] y; vector[J] se; }
parameters { real mu; real<lower=0> tau; vector[J] theta; }
model {
  mu ~ normal(0, 5);
  tau ~ normal(0, 2) T[0, ];
  theta ~ student_t(4, mu, tau);
  y ~ normal(theta, se);
}
generated quantities { int small = tau < 0.2; }
