# Calls that users make for themselves.

call_function <- function(package, name, arguments) {
  fun <- as.name(name)
  if (!is.null(package)) fun <- call("::", as.name(package), fun)
  if (any(grepl("_", names(arguments), fixed = TRUE))) {
    names(arguments) <- with_dots(names(arguments), name, eval(fun, globalenv()))
  }
  # Values stand in the call itself, so that update() and step() work on a fit passed back later.
  is_code <- vapply(arguments, function(x) is.language(x) && !is.object(x), NA)
  arguments[is_code] <- lapply(arguments[is_code], enquote)
  eval(as.call(c(fun, arguments)), globalenv())
}

# Python cannot write na.rm as a keyword, so na_rm stands for it where R knows only the former.
with_dots <- function(given, name, fun) {
  home <- if (is.primitive(fun)) baseenv() else environment(fun)
  methods <- attr(suppressWarnings(utils::.S3methods(name, envir = home)), "info")
  classes <- substring(rownames(methods), nchar(name) + 2L)
  functions <- c(fun, lapply(classes, function(class) utils::getS3method(name, class, TRUE, home)))
  known <- unlist(lapply(functions, function(f) if (is.function(f)) names(as.list(args(f)))))
  dotted <- chartr("_", ".", given)
  if ("FUN" %in% known) known <- c(known, "na.rm") # apply() and its kin pass it on
  ifelse(!given %in% known & dotted %in% known, dotted, given)
}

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

read_rds <- function(path) {
  value <- readRDS(path)
  if (is.matrix(value)) value <- as.data.frame(value)
  if (!is.data.frame(value)) stop("it holds a ", class(value)[1L], ", not a table", call. = FALSE)
  value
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
