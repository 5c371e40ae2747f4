# RE2's wrappers are the only C++. The C compiler's driver builds them, so that CC alone picks the
# toolchain and its sanitizer runtime.
pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET re2)
if(TM_SANITIZE MATCHES "fuzzer-no-link")
  list(APPEND RE2_CFLAGS -fsanitize=address,fuzzer-no-link)
endif()
foreach(wrapper group/regex net/tls/name_rules)
  string(REPLACE "/" "_" name ${wrapper})
  set(source ${PROJECT_SOURCE_DIR}/src/${wrapper}.cc)
  set(object ${PROJECT_BINARY_DIR}/${name}.o)
  add_custom_command(
    OUTPUT ${object}
    COMMAND ${CMAKE_C_COMPILER_LAUNCHER} ${CMAKE_C_COMPILER} -x c++ ${RE2_CFLAGS} -std=c++17 -O2 -g
            -fPIC -Wall -Wextra -Werror -fstack-protector-strong ${TM_HARDENING}
            -I${PROJECT_SOURCE_DIR}/src
            -c ${source} -o ${object}
    DEPENDS ${source} ${PROJECT_SOURCE_DIR}/src/${wrapper}.h
    VERBATIM)
  target_sources(tidemark_core PRIVATE ${object})
endforeach()
target_link_libraries(tidemark_core PUBLIC PkgConfig::RE2 stdc++)
