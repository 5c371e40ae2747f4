# C-Raft 0.22 or newer: the system's, or else Debian's backport, unpacked and linked statically.
# Older releases break Raft's safety; src/quorum/library.h refuses them.
set(TM_RAFT_DIR "${PROJECT_SOURCE_DIR}/build/raft" CACHE PATH
    "Where C-Raft is unpacked when the system's is missing or too old")

pkg_check_modules(RAFT QUIET IMPORTED_TARGET raft>=0.22.0)
if(RAFT_FOUND)
  target_link_libraries(tidemark_core PUBLIC PkgConfig::RAFT)
  file(REMOVE ${PROJECT_BINARY_DIR}/raft.copyright ${PROJECT_BINARY_DIR}/raft.version)
else()
  # Several build directories share the one copy.
  file(LOCK "${TM_RAFT_DIR}.lock" GUARD FILE)
  if(NOT EXISTS "${TM_RAFT_DIR}/version")
    message(STATUS "Fetching C-Raft into ${TM_RAFT_DIR}")
    execute_process(COMMAND "${PROJECT_SOURCE_DIR}/scripts/fetch-raft.sh" "${TM_RAFT_DIR}"
                    RESULT_VARIABLE fetch_status)
    if(NOT fetch_status EQUAL 0)
      message(FATAL_ERROR "tidemark needs C-Raft 0.22 or newer, and could not fetch it")
    endif()
  endif()
  # For packaging/, which must know what is linked in.
  configure_file(${TM_RAFT_DIR}/copyright raft.copyright COPYONLY)
  configure_file(${TM_RAFT_DIR}/version raft.version COPYONLY)
  add_library(raft_static STATIC IMPORTED)
  set_target_properties(raft_static PROPERTIES
    IMPORTED_LOCATION "${TM_RAFT_DIR}/lib/libraft.a"
    INTERFACE_INCLUDE_DIRECTORIES "${TM_RAFT_DIR}/include"
    INTERFACE_LINK_LIBRARIES PkgConfig::LIBS)
  target_link_libraries(tidemark_core PUBLIC raft_static)
endif()
