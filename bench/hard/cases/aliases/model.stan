// Simulated readings at nearly even times: the frequency has aliases, and several hold mass.
data { int N; vector[N] t; vector[N] y; }
parameters { real<lower=0, upper=3> f; real a; real b; real<lower=0> s; }
model {
  a ~ normal(0, 2);
  b ~ normal(0, 2);
  s ~ exponential(1);
  y ~ normal(a * sin(2 * pi() * f * t) + b * cos(2 * pi() * f * t), s);
}
generated quantities {
  int first = f < 0.5;
  int second = f > 0.5 && f < 1;
  int third = f > 1 && f < 1.5;
  int beyond = f > 1.5;
}
