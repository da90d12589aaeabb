# What a session does for its user. Each function takes a target and a list of values, and returns
# the reply: a list with a `value`.

for (file in c("arguments.R", "members.R")) {
  eval(parse(file.path(script_folder, file), keep.source = FALSE, encoding = "UTF-8"))
}

# Where a call's values are bound. Formulas and functions that the code makes keep it alive.
new_scope <- function(values, outer = NULL) {
  parent <- if (length(outer)) list2env(outer, parent = globalenv()) else globalenv()
  scope <- list2env(values, parent = parent)
  if (current$large && current$caller == "session") attr(scope, "large_scope") <- TRUE
  current$scope <- scope
  scope
}

# Errors report the calls made from here on.
evaluate <- function(code, scope) {
  current$depth <- sys.nframe() + 3L
  withVisible(eval(code, scope))
}

# A fit stays here too, so that it need not be sent again.
reply_with <- function(value) {
  is_fit <- is.object(value) && is.list(value) && !is.data.frame(value)
  if (is_fit) list(value = value, fit = by_reference(value)) else list(value = value)
}

# Run `code` with `values` bound. What it assigns becomes the session's.
with_values <- function(code, values, each = identity) {
  scope <- globalenv()
  if (length(values)) {
    outer <- current$inherited
    outer <- outer[!names(outer) %in% names(globalenv())]
    if (all(c("~", "I") %in% all.names(code))) outer <- c(outer, wide_arithmetic)
    scope <- new_scope(values, outer)
    on.exit(keep_assigned(scope, values, assigned_in(code)))
  }
  result <- list(value = NULL)
  for (line in as.list(code)) each(result <- evaluate(line, scope))
  result$value
}

assigned_in <- function(code) {
  unlist(lapply(code, function(line) {
    assigns <- is.call(line) && is.name(line[[1L]]) && as.character(line[[1L]]) %in% c("<-", "=")
    if (assigns && !is.call(line[[2L]])) as.character(line[[2L]])
  }))
}

keep_assigned <- function(scope, values, assigned) {
  for (name in names(scope)) {
    bound <- name %in% names(values)
    if (bound && !name %in% assigned && identical(scope[[name]], values[[name]])) next
    assign(name, scope[[name]], globalenv())
    if (!bound) rm(list = name, envir = scope)
  }
}

read_code <- function(text) {
  str2expression(gsub("\r\n", "\n", text, fixed = TRUE))
}

run_code <- function(text, values) reply_with(with_values(read_code(text), values))

keep_code <- function(text, values) list(value = by_reference(with_values(read_code(text), values)))

source_file <- function(path, values) {
  input <- file(path, encoding = "UTF-8-BOM")
  on.exit(close(input))
  code <- parse(text = readLines(input, warn = FALSE), srcfile = path, encoding = "UTF-8")
  before <- as.list(globalenv())
  with_values(code, values)
  after <- as.list(globalenv())
  # A file that is run again defines the same things, though they no longer change.
  assigned <- assigned_in(code)
  same <- vapply(names(after), function(name) {
    name %in% names(before) && identical(before[[name]], after[[name]])
  }, NA)
  list(value = lapply(after[!same | names(after) %in% assigned], by_reference))
}

call_function <- function(target, values) {
  made <- make_call(target, values)
  result <- evaluate(made$call, made$scope)
  reply <- reply_with(result$value)
  # A function that prints nothing at R's prompt is called for its effect.
  if (!result$visible) reply$changed <- TRUE
  reply
}

# `target` holds the code, the device, and the width, height and resolution.
plot_code <- function(target, values) {
  device <- target[[2L]]
  size <- target[[3L]]
  folder <- tempfile()
  dir.create(folder)
  before <- grDevices::dev.cur()
  opened <- integer()
  on.exit({
    for (number in intersect(opened, grDevices::dev.list())) grDevices::dev.off(number)
    if (before %in% grDevices::dev.list()) grDevices::dev.set(before)
    unlink(folder, recursive = TRUE)
  })
  pages_of <- function(device, draw) {
    file <- file.path(folder, paste0(device, if (device != "pdf") "%05d"))
    if (device %in% c("png", "jpeg")) {
      getExportedValue("grDevices", device)(file, size[1L], size[2L], "in", res = size[3L])
    } else {
      if (device == "svg") grDevices::svg(file, size[1L], size[2L])
      else grDevices::cairo_pdf(file, size[1L], size[2L], onefile = TRUE)
    }
    opened <<- c(opened, number <- grDevices::dev.cur())
    draw()
    grDevices::dev.off(number)
    files <- dir(folder, paste0("^", device), full.names = TRUE)
    lapply(files, function(file) readBin(file, "raw", file.size(file)))
  }
  # As at R's prompt, a ggplot or a lattice plot is drawn by being printed.
  show <- function(result) {
    if (result$visible && inherits(result$value, c("gg", "ggplot", "trellis"))) print(result$value)
  }
  draw <- function() with_values(read_code(target[[1L]]), values, show)
  if (device == "png") {
    pages <- pages_of("png", draw)
    return(list(value = list(pages = pages, files = pages)))
  }
  # The code runs once. The last page is copied for the notebook.
  last <- NULL
  files <- pages_of(device, function() {
    grDevices::dev.control("enable")
    draw()
    last <<- grDevices::recordPlot()
  })
  pages <- if (length(last[[1L]])) pages_of("png", function() grDevices::replayPlot(last))
  list(value = list(pages = pages, files = files))
}

package_contents <- function(name, values) {
  if (!nzchar(system.file(package = name))) return(list(value = NULL))
  exports <- getNamespaceExports(name)
  is_function <- vapply(exports, function(x) is.function(getExportedValue(name, x)), NA)
  data <- if (name != "base") suppressWarnings(utils::data(package = name)$results[, "Item"])
  list(value = list(
    exports = as.list(exports), functions = as.list(exports[is_function]),
    data = as.list(unname(sub(" \\(.*", "", data))),
    version = utils::packageDescription(name)$Version
  ))
}

at_start <- list(search = search(), options = options())

reset <- function(target, values) {
  rm(list = names(globalenv()), envir = globalenv())
  for (name in setdiff(search(), at_start$search)) detach(name, character.only = TRUE, force = TRUE)
  options(at_start$options)
  grDevices::graphics.off()
  while (sink.number() > 0L) sink()
  set.seed(values$seed, "default", "default", "default")
  list(value = NULL)
}
