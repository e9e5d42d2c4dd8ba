// Only the product of two probabilities is known, so the posterior is a curved ridge.
data { int trials; int successes; }
parameters { real<lower=0, upper=1> p1; real<lower=0, upper=1> p2; }
model { successes ~ binomial(trials, p1 * p2); }
generated quantities { int high = p1 > 0.9; }
