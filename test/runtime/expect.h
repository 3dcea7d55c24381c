// Assertions for the tests of the C API.
#pragma once

#include <nnc/runtime.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline void require(bool holds, int line, const char *what) {
  if (!holds) {
    fprintf(stderr, "line %d: %s\n", line, what);
    exit(1);
  }
}

static inline void expect(nnc_error *error, nnc_code code, const char *words, int line) {
  const char *message = nnc_error_message(error);
  require(nnc_error_code(error) == code && strstr(message, words), line, message);
  nnc_error_destroy(error);
}

#define CHECK(condition) require(condition, __LINE__, #condition)
#define OK(call) expect(call, NNC_OK, "", __LINE__)
#define REFUSED(call, words) expect(call, NNC_INVALID_ARGUMENT, words, __LINE__)
