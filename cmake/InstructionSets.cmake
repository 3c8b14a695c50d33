# Builds src/backend/simd once for each instruction set. Each build is a shared library of its own
# with hidden symbols, or the linker could hand an AVX-512 copy of an inline function to everyone.

file(GLOB simd_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/backend/simd/*.cpp)
set(radonflow_libraries radonflow)

function(add_instruction_set name)
  set(library radonflow_${name})
  add_library(${library} SHARED ${simd_sources})
  set_target_properties(${library} PROPERTIES CXX_VISIBILITY_PRESET hidden)
  target_include_directories(${library} PRIVATE include src)
  target_compile_definitions(${library} PRIVATE RADONFLOW_INSTRUCTION_SET=${name})
  target_compile_options(${library} PRIVATE $<$<CONFIG:Release>:-O3> -ffp-contract=fast ${ARGN}
    # GCC 12 sees uninitialised values inside its own AVX-512 intrinsics.
    $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized -Wno-uninitialized>)
  target_link_libraries(${library} PRIVATE Eigen3::Eigen)
  target_link_libraries(radonflow PRIVATE ${library})
  set(radonflow_libraries ${radonflow_libraries} ${library} PARENT_SCOPE)
endfunction()

add_instruction_set(baseline)  # SSE2 on x86-64, NEON on Arm
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_instruction_set(avx2 -mavx2 -mfma)
  add_instruction_set(avx512 -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma
                      -mprefer-vector-width=512)
endif()
