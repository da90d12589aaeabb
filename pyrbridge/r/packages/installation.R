# Which packages R has, and adding to them.

# R's version, rpy2's, then each package's, or NA. No package is loaded.
package_versions <- function(packages) {
  version <- function(package) {
    folder <- find.package(package, quiet = TRUE)
    if (length(folder)) read.dcf(file.path(folder, "DESCRIPTION"), "Version")[[1L]] else NA
  }
  c(format(getRversion()), rpy2_version, unlist(lapply(packages, version)))
}

describe_r <- function() {
  list(home = normalizePath(R.home()), library = added_library)
}

# The name of the package in a source folder or archive, or NA.
source_name <- function(source) {
  if (!dir.exists(source)) {
    unpacked <- tempfile()
    on.exit(unlink(unpacked, recursive = TRUE))
    try(suppressWarnings(utils::untar(source, exdir = unpacked, tar = "internal")), silent = TRUE)
    source <- list.dirs(unpacked, recursive = FALSE)
  }
  description <- file.path(source, "DESCRIPTION")
  if (length(source) == 1L && file.exists(description)) read.dcf(description, "Package")[[1L]] else NA
}

# Install `source`, a package's folder or archive, or else `package` from `repository` or CRAN.
# Returns NULL, or what R said if it failed.
install <- function(package, source, repository) {
  .libPaths(c(added_library, .libPaths()))
  # The caller holds the lock, so R's own are left from an installation that was cut off.
  unlink(file.path(added_library, dir(added_library, "^00LOCK")), recursive = TRUE)
  logs <- tempfile()
  dir.create(logs)
  on.exit(unlink(logs, recursive = TRUE))
  said <- character()
  if (is.null(source)) {
    if (is.null(repository)) repository <- utils::getCRANmirrors(local.only = TRUE)$URL[[1L]]
    # install.packages() only warns when it fails.
    withCallingHandlers(
      utils::install.packages(package, added_library, repository, keep_outputs = logs),
      warning = function(warning) {
        said <<- c(said, conditionMessage(warning))
        invokeRestart("muffleWarning")
      }
    )
    failed <- !dir.exists(file.path(added_library, package)) ||
      any(grepl("non-zero exit status|is not available|download of package", said))
  } else {
    log <- file.path(logs, "install.out")
    arguments <- c("CMD", "INSTALL", "-l", shQuote(added_library), shQuote(source))
    failed <- system2(file.path(R.home("bin"), "R"), arguments, log, log) != 0L
  }
  if (failed) c(utils::tail(unlist(lapply(dir(logs, full.names = TRUE), readLines)), 8L), said)
}
