// Funnels within a funnel: classes in schools. The data are simulated.
data { int S; int C; array[C] int school; vector[C] y; vector[C] se; }
parameters { real mu; real<lower=0> tau_school; real<lower=0> tau_class; vector[S] a; vector[C] b; }
model {
  mu ~ normal(0, 5);
  tau_school ~ normal(0, 2);
  tau_class ~ normal(0, 2);
  a ~ normal(mu, tau_school);
  b ~ normal(a[school], tau_class);
  y ~ normal(b, se);
}
generated quantities { int small_school = tau_school < 0.2; int small_class = tau_class < 0.2; }
