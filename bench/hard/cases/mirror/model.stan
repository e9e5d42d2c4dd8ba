// A slope enters as a square, so its root has two signs, of unequal prior mass. The data are simulated.
data { int N; vector[N] x; vector[N] y; }
parameters { real a; real b; real<lower=0> s; }
model {
  a ~ normal(1, 2);
  b ~ normal(0, 5);
  s ~ normal(0, 2);
  y ~ normal(b + square(a) * x, s);
}
generated quantities { int positive = a > 0; }
