# nnc_add_model(<target> <model.yaml> TARGETS <name>... [NAME <identifier>] [ENTRIES <name>...]
#               [DEFINES <constant>=<value>...] [VARIANT <name>])
#
# Compiles a model into <target>, again whenever it, its imports or nnc change. See docs/installing.md.
function(nnc_add_model target model)
  cmake_parse_arguments(PARSE_ARGV 2 given "" "NAME;VARIANT" "TARGETS;ENTRIES;DEFINES")
  if(given_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "nnc_add_model: unknown arguments: ${given_UNPARSED_ARGUMENTS}")
  elseif(NOT given_TARGETS OR "all" IN_LIST given_TARGETS)
    message(FATAL_ERROR "nnc_add_model: TARGETS must name each target, as in TARGETS vulkan cpu")
  endif()

  if(TARGET nnc::nnc)
    set(nnc $<TARGET_FILE:nnc::nnc>)
  else()
    find_program(NNC_PROGRAM nnc HINTS ${nnc_BINARY_FOLDER} DOC "The compiler of nnc_add_model" REQUIRED)
    set(nnc ${NNC_PROGRAM})
  endif()

  cmake_path(ABSOLUTE_PATH model NORMALIZE)
  if(NOT DEFINED given_NAME)
    cmake_path(GET model STEM LAST_ONLY given_NAME)
  endif()
  string(MAKE_C_IDENTIFIER "${given_NAME}" name)

  list(TRANSFORM given_ENTRIES PREPEND --entries=)
  list(TRANSFORM given_DEFINES PREPEND -D)
  list(TRANSFORM given_VARIANT PREPEND --variant=)
  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  set(ending c)
  if(NOT "C" IN_LIST languages)
    set(ending cpp)
  endif()

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target}-models)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/NameModel.cmake)
  foreach(api IN LISTS given_TARGETS)
    string(MAKE_C_IDENTIFIER "${name}_${api}" symbol)
    set(outputs ${folder}/${symbol}/manifest.json ${folder}/${symbol}.h ${folder}/${symbol}.${ending})
    set(architecture)
    if(api STREQUAL "cpu" AND LINUX AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$")
      set(architecture --arch=${CMAKE_SYSTEM_PROCESSOR})
      list(APPEND outputs ${folder}/${symbol}.o)
    elseif(api STREQUAL "cpu" AND WIN32 AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
      set(architecture --os=windows)
      list(APPEND outputs ${folder}/${symbol}.o)
    endif()
    add_custom_command(
      OUTPUT ${outputs}
      COMMAND ${nnc} ${model} --target=${api} -o ${folder}/${symbol} --depfile=${folder}/${symbol}.d
              ${given_ENTRIES} ${given_DEFINES} ${given_VARIANT} ${architecture}
      COMMAND ${CMAKE_COMMAND} -Dfolder=${folder} -Dsymbol=${symbol} -Dending=${ending} -P ${script}
      DEPENDS ${model} ${nnc} ${script}
      DEPFILE ${folder}/${symbol}.d
      COMMENT "Compiling the model ${name} for ${api}"
      VERBATIM)
    target_sources(${target} PRIVATE ${outputs})
  endforeach()
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${folder}>)
endfunction()
