cmake_minimum_required(VERSION 3.18)
project(tidemark VERSION 0.1.0 LANGUAGES C)

set(CMAKE_C_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(TM_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined or thread")

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_C_COMPILER_LAUNCHER ${CCACHE})
endif()

add_compile_definitions(_GNU_SOURCE TM_VERSION="${PROJECT_VERSION}")
add_compile_options(-g -Wall -Wextra -Werror -Wshadow -Wvla -Wformat=2 -Wstrict-prototypes
                    -Wmissing-prototypes -Wno-missing-field-initializers -fstack-protector-strong)
add_link_options(-pie -Wl,-z,relro,-z,now,-z,noexecstack -Wl,--as-needed)
if(TM_SANITIZE)
  add_compile_options(-O1 -g1 -fsanitize=${TM_SANITIZE}
                      -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${TM_SANITIZE})
else()
  # The last has clang record the options as gcc does, for tests/cluster/test_hardening.py.
  set(TM_HARDENING -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -fstack-clash-protection
                   -grecord-gcc-switches)
  add_compile_options(-O2 ${TM_HARDENING})
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBS REQUIRED IMPORTED_TARGET libuv libisal libzstd liblz4 snappy zlib jansson
                  libsodium)

# Everything but the commands, so that tests and the simulator link the server's own code.
file(GLOB_RECURSE CORE_SOURCES CONFIGURE_DEPENDS src/*.c)
list(FILTER CORE_SOURCES EXCLUDE REGEX "/src/cli/[^/]*$")
add_library(tidemark_core STATIC ${CORE_SOURCES})
target_include_directories(tidemark_core PUBLIC src)
target_link_libraries(tidemark_core PUBLIC PkgConfig::LIBS Threads::Threads m)

file(GLOB BUILD_PARTS CONFIGURE_DEPENDS cmake/*.cmake)
foreach(part ${BUILD_PARTS})
  include(${part})
endforeach()
