find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

file(GLOB bindings CONFIGURE_DEPENDS bindings/*.cpp)
nanobind_add_module(_core NB_SUPPRESS_WARNINGS ${bindings})
target_link_libraries(_core PRIVATE radonflow)

install(TARGETS _core ${radonflow_libraries}
        LIBRARY DESTINATION radonflow COMPONENT python EXCLUDE_FROM_ALL)
