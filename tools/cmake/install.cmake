# `cmake --install` leaves the headers, the library, and a package for find_package(cutictoc).
include(CMakePackageConfigHelpers)

get_target_property(library_type cutictoc TYPE)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/cutictoc)
configure_file(${CMAKE_CURRENT_LIST_DIR}/cutictoc-config.cmake.in package/cutictoc-config.cmake @ONLY)
write_basic_package_version_file(package/cutictoc-config-version.cmake COMPATIBILITY SameMajorVersion)

install(TARGETS cutictoc EXPORT cutictoc-targets)
install(DIRECTORY include/cutictoc TYPE INCLUDE)
install(EXPORT cutictoc-targets NAMESPACE cutictoc:: DESTINATION ${package_folder})
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package_folder})
install(FILES LICENSE TYPE DOC)
