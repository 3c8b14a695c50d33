find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

file(GLOB bindings CONFIGURE_DEPENDS bindings/*.cpp)
nanobind_add_module(_core NB_SUPPRESS_WARNINGS ${bindings})
target_link_libraries(_core PRIVATE radonflow)
if(RADONFLOW_SANITIZE)  # nanobind copies an empty array with memcpy(nullptr, ..., 0)
  target_compile_options(_core PRIVATE -fno-sanitize=nonnull-attribute)
endif()

install(TARGETS _core ${radonflow_libraries}
        LIBRARY DESTINATION radonflow COMPONENT python EXCLUDE_FROM_ALL)
