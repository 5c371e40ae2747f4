# RE2's wrapper is the only C++. The C compiler's driver builds it, so that CC alone picks the
# toolchain and its sanitizer runtime.
pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET re2)
set(REGEX_SOURCE ${PROJECT_SOURCE_DIR}/src/group/regex.cc)
set(REGEX_OBJECT ${PROJECT_BINARY_DIR}/group_regex.o)
add_custom_command(
  OUTPUT ${REGEX_OBJECT}
  COMMAND ${CMAKE_C_COMPILER_LAUNCHER} ${CMAKE_C_COMPILER} -x c++ ${RE2_CFLAGS} -std=c++17 -O2 -g
          -fPIC -Wall -Wextra -Werror -fstack-protector-strong -I${PROJECT_SOURCE_DIR}/src
          -c ${REGEX_SOURCE} -o ${REGEX_OBJECT}
  DEPENDS ${REGEX_SOURCE} ${PROJECT_SOURCE_DIR}/src/group/regex.h
  VERBATIM)
target_sources(tidemark_core PRIVATE ${REGEX_OBJECT})
target_link_libraries(tidemark_core PUBLIC PkgConfig::RE2 stdc++)
