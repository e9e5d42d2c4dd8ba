// A series whose terms are stored, and summed as far as they were needed
functions {
  real log_z(real ll, real nu) {
    vector[200] terms;
    int k = 1;
    terms[1] = 0;
    while (k < 200 && terms[k] > -30) { terms[k + 1] = k * ll - nu * lgamma(k + 1); k += 1; }
    return log_sum_exp(terms[1:k]);
  }
}
data { int N; vector[N] x; array[N] int y; }
parameters { real a; real b; real<lower=0.2> nu; }
model {
  a ~ std_normal(); b ~ std_normal(); nu ~ lognormal(0, 0.5);
  for (n in 1:N) target += y[n] * (a + b * x[n]) - nu * lgamma(y[n] + 1) - log_z(a + b * x[n], nu);
}
