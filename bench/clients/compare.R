# Sets two tables of fit.R side by side, and fails if an estimate differs by more than Monte Carlo error:
#
#   Rscript bench/clients/compare.R CMDSTAN.csv BAYESQ.csv

args <- commandArgs(trailingOnly = TRUE)
both <- merge(read.csv(args[1]), read.csv(args[2]), by = c("case", "variable"), suffixes = c(".cmdstan", ".bayesq"))
both$z <- with(both, abs(mean.bayesq - mean.cmdstan) / sqrt(mcse.bayesq^2 + mcse.cmdstan^2))
table <- do.call(rbind, lapply(split(both, both$case), function(rows) {
  with(rows, data.frame(
    estimates = length(z), largest_z = max(z), at = variable[which.max(z)],
    cmdstan_s = seconds.cmdstan[1], bayesq_s = seconds.bayesq[1], time_ratio = seconds.bayesq[1] / seconds.cmdstan[1], cpu_ratio = cpu.bayesq[1] / cpu.cmdstan[1]
  ))
}))
print(table, digits = 2, width = 200)
stopifnot(nrow(both) > 0, both$z < 4)
