// Lines have no direction, so an angle and its opposite fit alike. The data are simulated.
data { int N; vector[N] bearing; }
parameters { unit_vector[2] u; real<lower=0> kappa; }
transformed parameters { real angle = atan2(u[2], u[1]); }
model {
  kappa ~ gamma(2, 0.1);
  target += von_mises_lpdf(angle | 1, 0.5) + log(2 * pi());
  2 * bearing ~ von_mises(2 * angle, kappa);
}
generated quantities { int east = u[1] > 0; }
