# Keep a running R's libraries in step with its stack of layers (see layers.py).
# The value of this file is a function to call before each request.
local({
  stack <- Sys.getenv("PYRBRIDGE_R_STACK")
  layers <- Sys.getenv("PYRBRIDGE_R_LAYERS")
  minor <- format(getRversion()[, 1:2])
  # The user's own R may be upgraded, so what is built for it is kept by version.
  inner <- if (nzchar(Sys.getenv("PYRBRIDGE_R_PREFIX"))) "lib/R/library" else minor
  # Release 0.1.0 put added packages here.
  older <- Sys.getenv("PYRBRIDGE_R_LIBRARIES")
  older <- if (nzchar(older)) file.path(older, minor)
  number <- 0L
  upcoming <- file.path(stack, "1.txt")
  ours <- character()

  use <- function(prefixes) {
    libraries <- c(file.path(prefixes, inner), older)
    libraries <- normalizePath(libraries[dir.exists(libraries)], "/")
    .libPaths(c(libraries, setdiff(.libPaths(), ours)))
    ours <<- libraries
    # For any R that this one starts.
    Sys.setenv(R_LIBS = paste(setdiff(.libPaths(), .Library), collapse = .Platform$path.sep))
    if (.Platform$OS.type == "windows") {
      path <- strsplit(Sys.getenv("PATH"), ";", fixed = TRUE)[[1L]]
      Sys.setenv(PATH = paste(union(file.path(prefixes, "Library/bin"), path), collapse = ";"))
    }
  }

  # Compiled code cannot be unloaded safely while objects may point into it.
  renew <- function(package) {
    loaded <- getNamespaceInfo(package, "path")
    newest <- find.package(package, .libPaths(), quiet = TRUE)
    if (!length(newest) || !dirname(newest) %in% ours || normalizePath(newest, "/") == loaded) {
      return()
    }
    if (dir.exists(file.path(loaded, "libs")) || length(getNamespaceUsers(package))) {
      warning(
        "This R session keeps ", package, " ", getNamespaceVersion(package), ", which it had ",
        "loaded before another copy was installed. Start a new session, or Python again, to use that.",
        call. = FALSE
      )
    } else {
      attached <- package %in% .packages()
      unloadNamespace(package)
      if (attached) library(package, character.only = TRUE)
    }
  }

  use(character())
  function() {
    if (!file.exists(upcoming)) return(invisible())
    while (file.exists(upcoming)) {
      number <<- number + 1L
      upcoming <<- file.path(stack, paste0(number + 1L, ".txt"))
    }
    use(file.path(layers, readLines(file.path(stack, paste0(number, ".txt")))))
    for (package in setdiff(loadedNamespaces(), "base")) renew(package)
  }
})
