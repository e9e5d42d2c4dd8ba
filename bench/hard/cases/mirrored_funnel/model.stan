// Two funnels of unequal mass, since the mean of the effects is a square. The data are simulated.
data { int J; vector[J] y; vector[J] se; }
parameters { real root; real<lower=0> tau; vector[J] theta; }
model {
  root ~ normal(1, 3);
  tau ~ normal(0, 2);
  theta ~ normal(square(root), tau);
  y ~ normal(theta, se);
}
generated quantities { int positive = root > 0; int small = tau < 0.2; }
