# Run in CmdStan's folder, this prints how that CmdStan compiles, with the user's make/local applied.

-include make/local
STAN ?= stan/
MATH ?= $(STAN)lib/stan_math/
INC_FIRST ?= -I $(STAN)src -I $(wildcard $(STAN)lib/rapidjson_*)
include $(MATH)make/compiler_flags $(MATH)make/libraries

ifeq ($(CXX_TYPE) $(ARM64),gcc )
  # Every operation looks up the thread's tape, and this look-up is the cheapest for a library.
  TAPE_ACCESS = $(if $(findstring x86_64,$(shell $(CXX) -dumpmachine)),-mtls-dialect=gnu2)
endif

ifneq ($(findstring conda-linux,$(CXX)),)
  # Python may already have loaded a C++ runtime that is older than this compiler's.
  RUNTIME = -static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL
endif

flags:
	$(info compile $(CXX) $(CXXFLAGS) $(CPPFLAGS) $(TAPE_ACCESS))
	$(info link $(CXX) -shared -pthread $(RUNTIME))
	$(info libraries $(LDFLAGS) $(LDLIBS))
	$(info stanc $(STANCFLAGS))
	$(info compile_sundials $(CXX) -x c -O2 $(CPPFLAGS_SUNDIALS) \
	  $(patsubst %,-I%,$(abspath $(filter-out -I,$(INC_SUNDIALS)))) \
	  -include $(abspath $(SUNDIALS)/include/stan_sundials_printf_override.hpp))
	$(info sundials $(sort $(abspath $(patsubst %.o,%.c, \
	  $(SUNDIALS_CVODES) $(SUNDIALS_IDAS) $(SUNDIALS_KINSOL) $(SUNDIALS_NVECSERIAL)))))
	@:
