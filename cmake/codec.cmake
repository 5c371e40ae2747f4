# Generates wire/gen/<name>.h and its tables from each src/wire/schemas/<name>.schema.
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
file(GLOB SCHEMAS CONFIGURE_DEPENDS src/wire/schemas/*.schema)
file(GLOB CODEGEN_SOURCES CONFIGURE_DEPENDS tools/codegen/*.py)

set(GENERATED_DIR ${CMAKE_BINARY_DIR}/generated/wire/gen)
set(GENERATED_FILES ${GENERATED_DIR}/catalog.c)
foreach(schema ${SCHEMAS})
  get_filename_component(name ${schema} NAME_WE)
  list(APPEND GENERATED_FILES ${GENERATED_DIR}/${name}.h ${GENERATED_DIR}/${name}.schema.c)
endforeach()

add_custom_command(
  OUTPUT ${GENERATED_FILES}
  COMMAND Python3::Interpreter -B ${CMAKE_SOURCE_DIR}/tools/codegen/generate.py
          --out ${GENERATED_DIR} ${SCHEMAS}
  DEPENDS ${SCHEMAS} ${CODEGEN_SOURCES}
  COMMENT "Generating the codec")
add_custom_target(codec DEPENDS ${GENERATED_FILES})
add_dependencies(tidemark_core codec)
target_sources(tidemark_core PRIVATE ${GENERATED_FILES})
target_include_directories(tidemark_core PUBLIC ${CMAKE_BINARY_DIR}/generated)

add_executable(codec_driver EXCLUDE_FROM_ALL tests/codec/codec_driver.c tests/codec/values.c)
target_link_libraries(codec_driver PRIVATE tidemark_core)
target_include_directories(codec_driver PRIVATE tests)
