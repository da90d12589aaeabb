# Random numbers in the order that Carvalho, Hahn and McCulloch draw them.
draw <- function(rows, future, columns, seed) {
  set.seed(seed)
  x <- matrix(runif(rows * columns), rows, columns)
  x_future <- matrix(runif(future * columns), future, columns)
  list(x = x, future = x_future, noise = rnorm(rows))
}
