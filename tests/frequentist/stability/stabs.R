# stabs as the reference for stability selection.

parameters <- function(p, q, cutoff, pfer, pairs, assumption) {
  given <- Filter(Negate(is.null), list(q = q, cutoff = cutoff, PFER = pfer))
  found <- do.call(stabs::stabsel_parameters, c(given, p = p, B = pairs, assumption = assumption))
  c(found$q, found$cutoff, found$PFER)
}

# `folds` has a column for each pair, which marks its first half.
frequencies <- function(x, y, fitfun, folds, q, cutoff) {
  colnames(x) <- paste0("x", seq_len(ncol(x)))
  found <- stabs::stabsel(
    x, y, fitfun = function_from_source(fitfun), q = q, cutoff = cutoff,
    folds = folds, B = ncol(folds), papply = lapply, verbose = FALSE
  )
  list(frequency = found$max, selected = as.integer(found$selected), pfer = found$PFER)
}
