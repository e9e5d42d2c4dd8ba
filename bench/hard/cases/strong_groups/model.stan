// A funnel upside down: effects written non-centred, which the data pin down. The data are simulated.
data { int J; vector[J] y; real se; }
parameters { real mu; real<lower=0> tau; vector[J] z; }
transformed parameters { vector[J] theta = mu + tau * z; }
model {
  mu ~ normal(0, 5);
  tau ~ cauchy(0, 5);
  z ~ std_normal();
  y ~ normal(theta, se);
}
generated quantities { int small = tau < 3; }
