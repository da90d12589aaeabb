# rpart called as an R user would, on a raw data frame.
plain <- function(formula, data, new, arguments, seed) {
  set.seed(seed)
  tree <- do.call(rpart::rpart, c(list(as.formula(formula), data), arguments))
  list(
    predicted = unname(predict(tree, new)), fitted = unname(predict(tree)),
    cptable = unname(tree$cptable), var = as.character(tree$frame$var),
    importance = as.list(tree$variable.importance)
  )
}
