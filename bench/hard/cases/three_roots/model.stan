// A reading of a cubic has three explanations, two of them far from the usual initial values.
data { real y; }
parameters { real x; }
model {
  x ~ normal(0, 30);
  y ~ normal((x + 22) * (x - 1) * (x - 35) / 500, 0.1);
}
generated quantities { int low = x < -10; int high = x > 20; }
