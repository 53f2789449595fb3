# What the Python package holds beside its native module: the headers, for `get_include()`.
if(SKBUILD)
  install(DIRECTORY include DESTINATION cutictoc)
endif()
