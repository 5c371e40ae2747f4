find_package(OpenSSL 3 REQUIRED)
target_link_libraries(tidemark_core PUBLIC OpenSSL::SSL)
