# The benchmark's load generator. It shares no code with the broker.
pkg_check_modules(BENCH_RDKAFKA IMPORTED_TARGET rdkafka)
if(BENCH_RDKAFKA_FOUND)
  add_executable(bench_load EXCLUDE_FROM_ALL bench/load/load.c bench/load/produce.c
                 bench/load/consume.c)
  target_link_libraries(bench_load PRIVATE PkgConfig::BENCH_RDKAFKA Threads::Threads)
  set_target_properties(bench_load PROPERTIES OUTPUT_NAME load RUNTIME_OUTPUT_DIRECTORY bench/load)
endif()
