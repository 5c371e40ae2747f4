# The program as a release that speaks other protocol versions, for the upgrade tests. It lies
# beside the broker.
add_executable(tidemark_later tests/upgrade/later_release.c $<TARGET_OBJECTS:tidemark>)
target_link_libraries(tidemark_later PRIVATE $<TARGET_PROPERTY:tidemark,LINK_LIBRARIES>)
add_dependencies(tidemark_later tidemark)
