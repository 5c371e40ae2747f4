# Declared in every build, so that the linter knows how to compile it.
add_library(tsan_close OBJECT EXCLUDE_FROM_ALL tests/tsan/close.c)
if(TM_SANITIZE STREQUAL "thread")
  target_link_libraries(tidemark_core INTERFACE tsan_close $<TARGET_OBJECTS:tsan_close>)
endif()
