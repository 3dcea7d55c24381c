// Checks that end the program when they fail.
#pragma once

#include <nnc/runtime.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition)                                                                           \
  ((condition) ? (void)0                                                                           \
               : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), abort()))

static inline void succeed(nnc_error *error) {
  if (error) {
    fprintf(stderr, "%s\n", nnc_error_message(error));
    abort();
  }
}
