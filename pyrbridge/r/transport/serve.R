# The worker's side of a call: run one function of one script, and say what happened.

most_warnings <- 50L

# Text sorts by code point, as in Python, whatever the machine's locale.
Sys.setlocale("LC_COLLATE", "C")
options(device = function(...) grDevices::pdf(NULL), warn = 1)

# The user's own R may have its library named in .Renviron. Nothing else there is heeded.
local({
  file <- Sys.getenv("PYRBRIDGE_RENVIRON")
  if (file.exists(file)) {
    before <- Sys.getenv()
    readRenviron(file)
    folders <- unlist(strsplit(Sys.getenv(c("R_LIBS", "R_LIBS_USER")), .Platform$path.sep))
    Sys.unsetenv(setdiff(names(Sys.getenv()), names(before)))
    do.call(Sys.setenv, as.list(before))
    .libPaths(c(.expand_R_libs_env_var(folders), .libPaths()))
  }
})

refresh_libraries <- eval(parse(Sys.getenv("PYRBRIDGE_R_REFRESH"), keep.source = FALSE))

# What every script can see, besides R's attached packages.
shared <- new.env(parent = globalenv())
shared$rpy2_version <- rpy2_version
shared$report_progress <- local({
  last <- -Inf
  function(fraction) {
    now <- proc.time()[["elapsed"]]
    if (fraction >= 1 || now - last > 0.05) {
      last <<- now
      send_progress(as.double(fraction))
    }
    invisible()
  }
})
# A user's R function, given as source text whose last expression is or assigns the function.
shared$function_from_source <- function(source) {
  code <- parse(text = source, keep.source = FALSE, encoding = "UTF-8")
  value <- eval(code, new.env(parent = globalenv()))
  if (!is.function(value)) stop("the R source must end with a function", call. = FALSE)
  value
}

scripts <- new.env()

load_script <- function(path) {
  if (is.null(scripts[[path]])) {
    script <- new.env(parent = shared)
    eval(parse(path, keep.source = FALSE, encoding = "UTF-8"), script)
    scripts[[path]] <- script
  }
  scripts[[path]]
}

run <- function(request) {
  if (!is.null(request$folder)) setwd(request$folder)
  refresh_libraries() # packages may have been installed since the last request
  if (!request$session && !identical(RNGkind(), c("Mersenne-Twister", "Inversion", "Rejection"))) {
    RNGkind("default", "default", "default")
  }
  # Arguments go by name, so that R never deparses the data for a message.
  arguments <- list2env(request$arguments, parent = load_script(request$script))
  symbols <- sapply(names(request$arguments), as.name, simplify = FALSE)
  fun <- get(request$name, parent.env(arguments), mode = "function")
  eval(as.call(c(fun, symbols)), arguments)
}

# An error's message, after the name of the function that raised it if that tells anything.
describe <- function(condition) {
  call <- conditionCall(condition)
  where <- if (is.call(call)) deparse(call[[1L]], nlines = 1L) else ""
  message <- paste(conditionMessage(condition), collapse = "\n")
  named <- grepl("^[A-Za-z][A-Za-z0-9._:]*$", where) && !where %in% c("eval", "doTryCatch")
  if (named) paste0(where, "(): ", message) else message
}

answer <- function(buffers) {
  warnings <- character()
  note <- function(warning) {
    if (length(warnings) < most_warnings) warnings <<- union(warnings, conditionMessage(warning))
    tryInvokeRestart("muffleWarning")
  }
  tryCatch(
    {
      value <- withCallingHandlers(run(unpack(buffers)), warning = note)
      pack(list(value = value, warnings = warnings))
    },
    error = function(error) {
      absent <- if (inherits(error, "packageNotFoundError")) error$package
      pack(list(error = describe(error), absent = absent, warnings = warnings))
    }
  )
}
