# Installs the shared copies of fmt, Highway and SLEEF that `module` needs, under their sonames.
file(GET_RUNTIME_DEPENDENCIES MODULES ${module} RESOLVED_DEPENDENCIES_VAR libraries
  PRE_INCLUDE_REGEXES "^lib(fmt|hwy|sleef)" PRE_EXCLUDE_REGEXES ".")
foreach(library IN LISTS libraries)
  cmake_path(GET library FILENAME soname)
  file(REAL_PATH ${library} contents)
  file(INSTALL ${contents} DESTINATION ${CMAKE_INSTALL_PREFIX}/plait/libs RENAME ${soname})
endforeach()
