# The p-values of spatstat's scan test, for benchmarks/hotspots.py.
# Usage: Rscript scan_test.R samples.csv side radius simulations
# The samples all have one size, so they share one set of simulations. The statistic is scan.test's own.
suppressMessages(library(spatstat.explore))
arguments <- commandArgs(TRUE)
rows <- read.csv(arguments[1])
window <- square(as.numeric(arguments[2]))
radius <- as.numeric(arguments[3])
statistic <- function(events) max(scanLRTS(events, radius, method = "poisson", alternative = "greater"))
samples <- lapply(split(rows, rows$sample), function(one) ppp(one$x, one$y, window = window))
found <- sapply(samples, statistic)
set.seed(1)
own <- scan.test(samples[[1]], radius, method = "poisson", alternative = "greater", nsim = 2, verbose = FALSE)
stopifnot(isTRUE(all.equal(as.numeric(own$statistic), found[[1]])))
even <- replicate(as.integer(arguments[4]), statistic(spatstat.random::runifpoint(npoints(samples[[1]]), window)))
cat(sapply(found, function(score) (1 + sum(even >= score)) / (1 + length(even))), sep = "\n")
