# Calls that users make for themselves.

call_source <- function(source, arguments) {
  fun <- function_from_source(source)
  values <- list2env(structure(arguments, names = sprintf("argument_%d", seq_along(arguments))))
  symbols <- lapply(sprintf("argument_%d", seq_along(arguments)), as.name)
  eval(as.call(c(quote(fun), structure(symbols, names = names(arguments)))), values)
}

read_data <- function(name, package) {
  if (!nzchar(system.file(package = package))) loadNamespace(package) # raises "no package"
  # An entry such as "beaver1 (beavers)" is an object and the file that holds it.
  items <- utils::data(package = package)$results[, "Item"]
  entry <- items[sub(" \\(.*", "", items) == name]
  file <- if (length(entry)) sub(".*\\((.*)\\)$", "\\1", entry[[1L]]) else name
  found <- new.env()
  suppressWarnings(utils::data(list = file, package = package, envir = found))
  if (!length(found)) return(list(available = sub(" \\(.*", "", items)))
  list(value = if (name %in% names(found)) found[[name]] else as.list(found, sorted = TRUE))
}

# The first of `packages` that is installed, its data set, and the folders that were searched.
first_data <- function(packages, names) {
  position <- match(TRUE, nzchar(vapply(packages, function(p) system.file(package = p), "")))
  if (is.na(position)) position <- length(packages)
  package <- packages[[position]]
  list(
    table = read_data(names[[position]], package)$value,
    package = package,
    version = utils::packageDescription(package)$Version,
    libraries = .libPaths()
  )
}
