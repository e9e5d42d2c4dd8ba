// A local linear trend, its states removed by a Kalman filter.
data {
  int<lower=1> N;
  vector[N] y;
}
transformed data {
  matrix[2, 2] step = [[1, 1], [0, 1]];
}
parameters {
  real<lower=0> sigma;
  vector<lower=0>[2] tau;
}
model {
  vector[2] state = [y[1], 0]';
  matrix[2, 2] cov = identity_matrix(2);
  sigma ~ lognormal(0, 1);
  tau ~ lognormal(-1.5, 1);
  for (n in 1:N) {
    real spread = cov[1, 1] + square(sigma);
    vector[2] gain = col(cov, 1) / spread;
    y[n] ~ normal(state[1], sqrt(spread));
    state = step * (state + gain * (y[n] - state[1]));
    cov = add_diag(step * (cov - gain * cov[1]) * step', square(tau));
  }
}
