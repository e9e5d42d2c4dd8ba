// Each coefficient is nearly zero or free. The data are simulated.
data { int N; int P; matrix[N, P] X; vector[N] y; }
parameters { vector[P] b; }
model {
  for (p in 1:P) target += log_sum_exp(log(0.7) + normal_lpdf(b[p] | 0, 0.005), log(0.3) + normal_lpdf(b[p] | 0, 1));
  y ~ normal(X * b, 1);
}
generated quantities { int second = abs(b[2]) < 0.02; int third = abs(b[3]) < 0.02; int last = abs(b[P]) < 0.02; }
