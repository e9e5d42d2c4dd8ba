// Market shares that answer to one another, iterated as a vector until they settle
functions {
  vector settle(vector utility, real crowding) {
    vector[rows(utility)] share = softmax(utility);
    real change = 1;
    while (change > 1e-10) {
      vector[rows(utility)] next = softmax(utility - crowding * share);
      change = sum(abs(next - share));
      share = next;
    }
    return share;
  }
}
data { int N; int K; array[N] vector[K] x; array[N, K] int y; }
parameters { real b; real<lower=0, upper=2> crowding; }
model {
  b ~ std_normal();
  for (n in 1:N) y[n] ~ multinomial(settle(x[n] * (1 + b), crowding));
}
