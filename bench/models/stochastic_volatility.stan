// Returns whose log variance follows a stationary autoregression.
data {
  int<lower=1> N;
  vector[N] y;
}
parameters {
  real mu;
  real<lower=-1, upper=1> phi;
  real<lower=0> sigma;
  vector[N] shock;
}
model {
  vector[N] h = sigma * shock;
  h[1] /= sqrt(1 - phi ^ 2);
  for (n in 2:N) {
    h[n] += phi * h[n - 1];
  }
  mu ~ normal(0, 2);
  (phi + 1) / 2 ~ beta(10, 2);
  sigma ~ normal(0, 0.5);
  shock ~ std_normal();
  y ~ normal(0, exp((mu + h) / 2));
}
