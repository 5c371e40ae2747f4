# build/tidemark: the commands in src/cli, on top of the core library.
pkg_check_modules(RDKAFKA REQUIRED IMPORTED_TARGET rdkafka>=2.0)
file(GLOB CLI_SOURCES CONFIGURE_DEPENDS src/cli/*.c)
list(FILTER CLI_SOURCES EXCLUDE REGEX "/main.c$")
# A library, so that the fuzz targets can link the commands too.
add_library(tidemark_cli STATIC ${CLI_SOURCES})
target_link_libraries(tidemark_cli PUBLIC tidemark_core PkgConfig::RDKAFKA)
add_executable(tidemark src/cli/main.c)
target_link_libraries(tidemark PRIVATE tidemark_cli)
