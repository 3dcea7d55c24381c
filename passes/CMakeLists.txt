foreach(group Graph Prepare Partition Tiling Memory Emit Schedule Loops Sample Thread)
  string(TOLOWER ${group} folder)
  nnc_tablegen(${folder}/Passes.td ${folder}/Passes.h.inc -gen-pass-decls -name ${group})
endforeach()

nnc_add_library(nnc-passes nnc-dialects)
