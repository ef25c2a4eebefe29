# Usage: Rscript compare.R relrisk POINTS BORDER   prints the CPU seconds of relrisk with bw.relrisk, after loading
#        Rscript compare.R gam POINTS              prints mgcv's probability for each row, fitted within each sample
given <- commandArgs(trailingOnly = TRUE)
points <- read.csv(given[2])
if (given[1] == "relrisk") {
  suppressMessages(library(spatstat.explore))
  border <- read.csv(given[3])
  window <- owin(poly = lapply(split(border[c("x", "y")], border$ring), as.list))
  pattern <- ppp(points$x, points$y, window, marks = factor(points$case), checkdup = FALSE)
  cat(sum(system.time(relrisk(pattern, bw.relrisk(pattern)))[c("user.self", "sys.self")]), "\n")
} else {
  suppressMessages(library(mgcv))
  fit <- function(part) fitted(gam(case ~ s(x, y, k = 60), binomial, part, method = "REML"))
  cat(unsplit(lapply(split(points, points$sample), fit), points$sample), sep = "\n")
}
