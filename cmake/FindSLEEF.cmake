# Finds the SLEEF library, which ships no CMake package before version 3.6, as SLEEF::SLEEF.
find_library(SLEEF_LIBRARY sleef)
mark_as_advanced(SLEEF_LIBRARY)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(SLEEF REQUIRED_VARS SLEEF_LIBRARY
  REASON_FAILURE_MESSAGE "On Debian and Ubuntu, install libsleef-dev.")

if(SLEEF_FOUND AND NOT TARGET SLEEF::SLEEF)
  add_library(SLEEF::SLEEF UNKNOWN IMPORTED)
  set_target_properties(SLEEF::SLEEF PROPERTIES IMPORTED_LOCATION ${SLEEF_LIBRARY})
endif()
