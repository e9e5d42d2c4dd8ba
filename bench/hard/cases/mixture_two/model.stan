// Two components whose labels can be swapped. The data are simulated.
data { int N; vector[N] y; }
parameters { real<lower=0, upper=1> w; vector[2] mu; }
model {
  w ~ beta(2, 2);
  mu ~ normal(0, 5);
  for (n in 1:N) target += log_mix(w, normal_lpdf(y[n] | mu[1], 1), normal_lpdf(y[n] | mu[2], 1));
}
generated quantities { int rising = mu[1] < mu[2]; int first_heavy = w > 0.7; }
