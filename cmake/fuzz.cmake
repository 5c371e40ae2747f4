# The fuzz targets. Every build can replay their seeds and findings; `make fuzz` links libFuzzer.
enable_testing()
file(GLOB FUZZ_SOURCES CONFIGURE_DEPENDS tests/fuzz/*/*.c tests/sim/world/*.c)
add_library(fuzz_objects OBJECT EXCLUDE_FROM_ALL ${FUZZ_SOURCES} tests/support/memory_fs.c
            tests/support/memory_node.c tests/support/rng.c)
target_include_directories(fuzz_objects PUBLIC tests)
target_link_libraries(fuzz_objects PUBLIC tidemark_cli)
foreach(call getaddrinfo admin_exchange_run auth_stretch_start auth_stretch_now
             auth_random_text_new auth_random_bytes)
  target_link_options(fuzz_objects PUBLIC -Wl,--wrap=${call})
endforeach()

add_executable(fuzz_replay EXCLUDE_FROM_ALL tests/fuzz/replay.c)
target_link_libraries(fuzz_replay PRIVATE fuzz_objects)
# Compiled with the tests too, so that it keeps up with the rest.
add_library(fuzz_entry OBJECT EXCLUDE_FROM_ALL tests/fuzz/libfuzzer.c)
target_link_libraries(fuzz_entry PRIVATE fuzz_objects)
add_dependencies(fuzz_replay fuzz_entry)

if(TM_SANITIZE MATCHES "fuzzer-no-link")
  add_executable(fuzzer EXCLUDE_FROM_ALL)
  target_link_libraries(fuzzer PRIVATE fuzz_entry fuzz_objects)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  # Only the server's own code should guide the search.
  target_compile_options(fuzz_objects PRIVATE -fno-sanitize=fuzzer-no-link)
endif()

# That target is declared in a later file.
function(add_fuzz_to_unit_tests)
  if(TARGET unit_tests)
    add_dependencies(unit_tests fuzz_replay)
  endif()
endfunction()
cmake_language(DEFER CALL add_fuzz_to_unit_tests)

foreach(name requests batches logs metadata peers logins settings)
  add_test(NAME fuzz_${name}
           COMMAND fuzz_replay check ${name} ${PROJECT_SOURCE_DIR}/tests/fuzz/found)
endforeach()
