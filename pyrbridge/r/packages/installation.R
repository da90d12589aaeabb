# Which R this is, and which packages it has.

# R's version, rpy2's, then each package's, or NA. No package is loaded.
package_versions <- function(packages) {
  version <- function(package) {
    folder <- find.package(package, quiet = TRUE)
    if (length(folder)) read.dcf(file.path(folder, "DESCRIPTION"), "Version")[[1L]] else NA
  }
  c(format(getRversion()), rpy2_version, unlist(lapply(packages, version)))
}

describe_r <- function() {
  type <- .Platform$pkgType
  list(
    home = normalizePath(R.home()),
    version = format(getRversion()),
    libraries = .libPaths(),
    binaries = if (type != "source") sub("^/", "", utils::contrib.url("", type))
  )
}
