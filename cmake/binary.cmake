# build/tidemark: the commands in src/cli, on top of the core library.
pkg_check_modules(RDKAFKA REQUIRED IMPORTED_TARGET rdkafka>=2.0)
file(GLOB CLI_SOURCES CONFIGURE_DEPENDS src/cli/*.c)
add_executable(tidemark ${CLI_SOURCES})
target_link_libraries(tidemark PRIVATE tidemark_core PkgConfig::RDKAFKA)
