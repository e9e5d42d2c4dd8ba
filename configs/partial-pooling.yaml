# Simulated scores in classes of unequal size. The small classes shrink most towards the common mean.
# The names in the class column become codes, set J, and label the summary.
kind: mcmc
model: partial-pooling.stan
data: partial-pooling.csv
columns: {group: class, y: score}
seed: 1
