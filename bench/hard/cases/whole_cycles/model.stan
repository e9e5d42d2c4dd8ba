// A phase gives a distance up to a whole number of cycles. The integer and the distance can only move together.
data { real phase; real rough; }
parameters { real x; int<lower=-20, upper=20> cycles; }
model {
  x ~ normal(0, 10);
  phase ~ normal(x - cycles, 0.02);
  rough ~ normal(x, 0.9);
}
generated quantities { int six = cycles == 6; int seven = cycles == 7; int more = cycles > 7; }
