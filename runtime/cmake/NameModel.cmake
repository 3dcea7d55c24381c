# A script of nnc_add_model. A bundle's files are named by its model, which CMake cannot read
# beforehand. This gives the bundle in ${folder}/${symbol} the names that the build expects.

file(READ ${folder}/${symbol}/manifest.json manifest)
string(JSON identifier GET "${manifest}" identifier)
string(JSON target GET "${manifest}" target)
string(MAKE_C_IDENTIFIER ${identifier}_${target} own)

set(header "#include \"${symbol}/${identifier}.h\"\n")
if(NOT own STREQUAL symbol)
  string(APPEND header "#define ${symbol} ${own}\n#define ${symbol}_native ${own}_native\n")
endif()
file(WRITE ${folder}/${symbol}.h "${header}")
file(WRITE ${folder}/${symbol}.${ending} "#include \"${symbol}/${identifier}.c\"\n")
if(target STREQUAL "cpu")
  file(COPY_FILE ${folder}/${symbol}/${identifier}.o ${folder}/${symbol}.o)
endif()
