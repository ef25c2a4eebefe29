# Usage: Rscript spatstat.R FOLDER SIGMA RESOLUTION ESTIMATOR...
# Prints the seconds that each estimator takes, after loading. "coarse" makes no image.
suppressMessages(library(spatstat.linnet))
given <- commandArgs(trailingOnly = TRUE)
part <- function(name) read.csv(Sys.glob(file.path(given[1], paste0(name, ".csv*")))[1])
vertices <- part("vertices")
events <- part("events")
corners <- ppp(vertices$x, vertices$y, range(vertices$x), range(vertices$y), check = FALSE)
streets <- linnet(corners, edges = as.matrix(part("edges")[1:2]) + 1L, sparse = TRUE, warn = FALSE)
pattern <- lpp(with(events, data.frame(x, y, seg = edge + 1L, tp = fraction)), streets)
sigma <- as.numeric(given[2])
eps <- as.numeric(given[3])
estimators <- list(
  heat = function() densityHeat.lpp(pattern, sigma, eps = eps, finespacing = FALSE),
  coarse = function() densityHeat.lpp(pattern, sigma, eps = eps, finespacing = FALSE, fun = TRUE),
  quick = function() densityQuick.lpp(pattern, sigma, eps = eps)
)
for (name in given[-(1:3)]) cat(system.time(estimators[[name]]())[["elapsed"]], "\n")
