// Simulated distances to beacons on a line fix a place only up to its mirror image, which the prior favours less.
data { int N; array[N] vector[2] beacon; vector[N] y; }
parameters { vector[2] place; }
model {
  place ~ normal([0, 8]', 20);
  for (n in 1:N) y[n] ~ normal(distance(place, beacon[n]), 0.3);
}
generated quantities { int north = place[2] > 0; }
