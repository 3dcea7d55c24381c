// LLVM's archives call this, which glibc has only from 2.36. With it, the wheel also suits 2.35.
#include <stdint.h>
#include <stdlib.h>
#include <sys/random.h>

uint32_t arc4random(void) {
  uint32_t number = 0;
  if (getentropy(&number, sizeof number) != 0)
    abort();
  return number;
}
