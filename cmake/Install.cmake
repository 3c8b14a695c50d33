# What `cmake --install` gives C++ users: headers, libraries and find_package(radonflow).

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/radonflow)

install(TARGETS ${radonflow_libraries} EXPORT radonflow-targets)
install(DIRECTORY include/radonflow TYPE INCLUDE)
install(EXPORT radonflow-targets NAMESPACE radonflow:: DESTINATION ${package_dir})
write_basic_package_version_file(radonflow-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/radonflow-config.cmake ${PROJECT_BINARY_DIR}/radonflow-config-version.cmake
        DESTINATION ${package_dir})
