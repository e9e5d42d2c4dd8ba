parameters { real x; } model { x ~ normal(0, 1); target += -1e4 * square(fmax(x - 1, 0)); }
