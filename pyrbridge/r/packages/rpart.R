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

# What `pr.r.rpart` returns. With `classes` above 0, `y` holds classes numbered from 0.
# `ranks` has, for each ordered factor, the places of its levels among all that were declared.
fit <- function(x, levels, ranks, y, classes, method, weights, offset, arguments, control, seed) {
  data <- as_frame(x, levels)
  for (j in which(lengths(ranks) > 0)) {
    data[[j]] <- ordered(ranks[[j]][x[, j] + 1], seq_len(max(ranks[[j]])))
  }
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
  first <- cumsum(c(1, is_split + frame$ncompete + frame$nsurrogate))[which(is_split)]
  list(
    node = as.numeric(rownames(frame)), column = match(frame$var, names(data), nomatch = 0L) - 1L,
    figures = frame[c("n", "wt", "dev", "yval", "complexity")],
    ncat = tree$splits[first, "ncat"], index = tree$splits[first, "index"], csplit = tree$csplit,
    # After the class and its counts come the probabilities.
    probabilities = if (classes > 0) frame$yval2[, 1 + classes + seq_len(classes), drop = FALSE],
    where = tree$where - 1L, cptable = as.data.frame(tree$cptable),
    importance = unname(c(tree$variable.importance, none = 0)[names(data)])
  )
}
