# The HTTP server's library, and the console's files as a table in C.
pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd gnutls)
file(GLOB CONSOLE_FILES CONFIGURE_DEPENDS src/http/console/*)
set(CONSOLE_TABLE ${PROJECT_BINARY_DIR}/http_assets.c)
add_custom_command(
  OUTPUT ${CONSOLE_TABLE}
  COMMAND python3 ${PROJECT_SOURCE_DIR}/tools/embed_assets.py ${CONSOLE_TABLE} ${CONSOLE_FILES}
  DEPENDS ${CONSOLE_FILES} ${PROJECT_SOURCE_DIR}/tools/embed_assets.py
  VERBATIM)
target_sources(tidemark_core PRIVATE ${CONSOLE_TABLE})
target_link_libraries(tidemark_core PUBLIC PkgConfig::MICROHTTPD)
