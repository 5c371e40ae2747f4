# The simulator. `unit_tests` builds it, and CTest runs its scenarios and a fixed set of seeds.
enable_testing()
file(GLOB_RECURSE SIM_SOURCES CONFIGURE_DEPENDS tests/sim/*.c)
add_library(sim_objects OBJECT EXCLUDE_FROM_ALL ${SIM_SOURCES} tests/support/memory_fs.c
            tests/support/memory_node.c tests/support/rng.c)
target_include_directories(sim_objects PUBLIC tests)
target_link_libraries(sim_objects PUBLIC tidemark_core)
target_link_options(sim_objects PUBLIC -Wl,--wrap=partition_answer_writes,--wrap=log_raise_start_offset)

add_executable(sim EXCLUDE_FROM_ALL)
target_link_libraries(sim PRIVATE sim_objects)
# That target is declared in a later file.
function(add_sim_to_unit_tests)
  if(TARGET unit_tests)
    add_dependencies(unit_tests sim)
  endif()
endfunction()
cmake_language(DEFER CALL add_sim_to_unit_tests)

if(TM_SANITIZE)
  set(SIM_FIXED_SEEDS 250)
else()
  set(SIM_FIXED_SEEDS 1000)
endif()
add_test(NAME sim_scenarios COMMAND sim scenarios)
add_test(NAME sim_seeds COMMAND sim search --count ${SIM_FIXED_SEEDS} --audit)
add_test(NAME sim_planted_bugs_apply COMMAND python3 -B ${PROJECT_SOURCE_DIR}/tools/plant_bugs.py --check)
