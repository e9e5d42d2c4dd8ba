// A narrow mode beside a wide one in a dozen dimensions, with the sum written out.
data { int D; vector[D] sharp; vector[D] blurred; }
parameters { vector[D] theta; }
model {
  real a = normal_lpdf(sharp | theta, 0.1);
  real b = normal_lpdf(blurred | theta, 1);
  theta ~ normal(0, 4);
  target += log(0.3 * exp(a) + (1 - 0.3) * exp(b));
}
generated quantities { int narrow = distance(theta, sharp) < 1; }
