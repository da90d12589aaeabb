# What R makes of a raw frame and formula.

ns <- splines::ns
bs <- splines::bs

describe <- function(formula, data) {
  frame <- model.frame(as.formula(formula), data, drop.unused.levels = TRUE)
  terms <- attr(frame, "terms")
  matrix <- model.matrix(terms, frame)
  own <- attr(matrix, "assign") > 0
  list(
    labels = attr(terms, "term.labels"),
    intercept = attr(terms, "intercept") == 1,
    columns = as.character(colnames(matrix)[own]),
    assign = attr(matrix, "assign")[own],
    matrix = matrix[, own, drop = FALSE],
    offset = model.offset(frame),
    aliased = unname(is.na(coef(lm.fit(matrix, as.numeric(model.response(frame)))))[own])
  )
}

term_labels <- function(formula, data) attr(terms(as.formula(formula), data = data), "term.labels")

predict_matrix <- function(formula, data, new) {
  frame <- model.frame(as.formula(formula), data)
  terms <- delete.response(attr(frame, "terms"))
  model.matrix(terms, model.frame(terms, new, xlev = .getXlevels(terms, frame)))[, -1, drop = FALSE]
}

safe_matrix <- function(frame, matrices, terms, intercept) {
  for (name in names(matrices)) frame[[name]] <- as.matrix(frame[matrices[[name]]])
  labels <- vapply(terms, paste, "", collapse = ":")
  matrix <- model.matrix(reformulate(labels, intercept = intercept), frame)
  matrix[, attr(matrix, "assign") > 0, drop = FALSE]
}
