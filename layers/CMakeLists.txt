# Every front end builds on this library, so it depends on none of them.
nnc_add_library(nnc-layers nnc-dialects)
