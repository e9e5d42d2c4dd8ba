// Two roots of unequal slope, under a flat prior: there is no prior to draw from, and no evidence.
data { real y; }
parameters { real x; }
model { y ~ normal(exp(x / 4) - x, 0.2); }
generated quantities { int far = x > 5; }
