# A user's selector for stability selection. It may be written as a `fitfun` of stabs:
# `function(x, y, q)`, returning a list whose element `selected` marks the chosen columns.

takes_q <- function(source) "q" %in% names(formals(function_from_source(source)))

run_fitfun <- function(source, x, names, y, weights, q, seed) {
  fitfun <- function_from_source(source)
  colnames(x) <- names
  arguments <- list(quote(x), quote(y))
  if (takes_q(source)) arguments$q <- q
  arguments$weights <- weights
  set.seed(seed)
  chosen <- do.call(fitfun, arguments)
  if (is.list(chosen)) chosen <- chosen$selected
  columns <- setNames(seq_along(names), names)[chosen]
  if (anyNA(columns)) stop("the selector chose a column that x does not have", call. = FALSE)
  seq_along(names) %in% columns
}
