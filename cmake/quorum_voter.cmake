# A bare voter, which the quorum's tests run as real processes. It lies beside the broker.
add_executable(quorum_voter tests/quorum/voter.c)
target_link_libraries(quorum_voter PRIVATE tidemark_core)
