# rpart: the big trees of a subset search, and one ordinary fit.

# Columns v1, v2, ... of `x`. Where `levels` is positive they hold levels numbered from 0.
as_frame <- function(x, levels) {
  columns <- lapply(seq_along(levels), function(j) {
    if (levels[j] > 0) factor(x[, j], levels = seq_len(levels[j]) - 1) else x[, j]
  })
  list2DF(setNames(columns, paste0("v", seq_along(levels))))
}

# One tree for each row of `holds`, which marks its columns, fitted to the rows not `held`.
# Returns a column of predictions per tree: for the held rows, or for all if none is held.
big_trees <- function(x, levels, y, held, holds, minsplit, minbucket, cp) {
  # Cross-validation, competitors and surrogates cost most of the time and change no fit.
  control <- rpart::rpart.control(
    minsplit = minsplit, minbucket = minbucket, cp = cp,
    xval = 0, maxcompete = 0, maxsurrogate = 0
  )
  train <- as_frame(x[!held, , drop = FALSE], levels)
  test <- as_frame(x[held, , drop = FALSE], levels)
  y <- y[!held]
  fits <- lapply(seq_len(nrow(holds)), function(i) {
    # Rounding would pick among columns that split equally well. A trace of cost picks the first.
    cost <- 1 + 1e-10 * seq_len(sum(holds[i, ]))
    tree <- rpart::rpart(
      y ~ ., train[holds[i, ]],
      method = "anova", control = control, cost = cost, na.action = na.pass, y = FALSE
    )
    if (any(held)) predict(tree, test) else tree$frame$yval[tree$where]
  })
  do.call(cbind, fits)
}

# They follow the class and its counts. rpart leaves out the classes after the last that it has seen.
class_probabilities <- function(frame, seen, classes) {
  cbind(frame$yval2[, 1 + seen + seq_len(seen), drop = FALSE], matrix(0, nrow(frame), classes - seen))
}

# A column of dates or durations as R counts it, such as in days.
in_own_units <- function(frame) {
  values <- as.numeric(frame[[1L]])
  replace(values, is.na(values), NaN)
}

# What `pr.r.rpart` returns. With `classes` above 0, `y` holds classes numbered from 0.
# `x` is NaN where a value is missing, and `ordered` marks the ordered factors.
fit <- function(x, levels, ordered, y, classes, method, weights, offset, arguments, control, seed) {
  data <- as_frame(x, levels)
  for (j in which(ordered)) class(data[[j]]) <- c("ordered", "factor")
  formula <- if (is.null(offset)) y ~ . else y ~ . + offset(offset)
  if (classes > 0) y <- factor(y, levels = seq_len(classes) - 1)
  arguments$control <- do.call(rpart::rpart.control, control)
  set.seed(seed) # for the cross-validation in the table of complexities
  tree <- do.call(
    rpart::rpart,
    c(list(formula, quote(data), weights = quote(weights), method = method), arguments)
  )
  frame <- tree$frame
  is_split <- frame$var != "<leaf>"
  # A node's primary split is followed by its competitors and surrogates.
  first <- cumsum(c(1, is_split + frame$ncompete + frame$nsurrogate))[seq_along(is_split)]
  surrogates <- sequence(frame$nsurrogate, first + frame$ncompete + 1)
  used <- c(first[is_split], surrogates)
  list(
    node = as.numeric(rownames(frame)), csplit = tree$csplit,
    figures = frame[c("n", "wt", "dev", "yval", "complexity")],
    # The primary splits, and then each node's surrogates, best first
    splits = data.frame(
      position = c(which(is_split), rep(seq_along(is_split), frame$nsurrogate)) - 1L,
      column = match(rownames(tree$splits)[used], names(data)) - 1L,
      ncat = as.numeric(tree$splits[used, "ncat"]), index = as.numeric(tree$splits[used, "index"])
    ),
    probabilities = if (classes > 0) class_probabilities(frame, max(as.integer(y)), classes),
    where = tree$where - 1L, cptable = as.data.frame(tree$cptable),
    importance = unname(c(tree$variable.importance, none = 0)[names(data)])
  )
}
