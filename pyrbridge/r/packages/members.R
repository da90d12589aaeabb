# The methods of a ref. session.R loads this file.

fetch <- function(x, values) reply_with(x)

size <- function(x, values) list(value = length(x))

names_of <- function(x) {
  if (is.environment(x)) sort(names(as.environment(x)))
  else c(names(x), if (isS4(x)) methods::slotNames(class(x)))
}

entry_names <- function(x, values) list(value = as.list(names_of(x)))

# A list that holds the entry at a position, or with the first of some names; or else is empty.
entry <- function(x, values) {
  key <- values$key
  if (is.numeric(key)) return(list(value = list(x[[key]])))
  methods <- if (inherits(x, "envRefClass")) names(x$getClass()@refMethods)
  key <- key[key %in% c(names_of(x), methods)]
  if (!length(key)) return(list(value = list()))
  key <- key[[1L]]
  if (is.environment(x)) return(list(value = list(eval(call("$", quote(x), key)))))
  list(value = list(if (key %in% names(x)) x[[key]] else methods::slot(x, key)))
}

set_field <- function(x, values) {
  if (!is.environment(x)) {
    stop("Only an environment or an R6 object can be changed in place. Make a new ref.", call. = FALSE)
  }
  x[[values$name]] <- values$value
  list(value = NULL)
}

printed <- function(x, values) {
  # From the global environment, where the user's own print methods are.
  lines <- utils::capture.output(eval(quote(print(x)), list(x = x), globalenv()))
  list(value = paste(lines, collapse = "\n"))
}

serialized <- function(x, values) list(value = serialize(list(x, current$inherited), NULL))
