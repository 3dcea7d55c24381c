// Works in the default stream. Links the mock in test/runtime/Inputs/libcuda.c, for which
// LD_LIBRARY_PATH can put the real driver.
#include "host.h"

#include <stdatomic.h>

int cuInit(unsigned flags);
int cuDevicePrimaryCtxRetain(void **context, int device);
int cuDevicePrimaryCtxRelease_v2(int device);
int cuCtxPushCurrent_v2(void *context);
int cuCtxPopCurrent_v2(void **context);
int cuMemAlloc_v2(uint64_t *address, size_t bytes);
int cuMemFree_v2(uint64_t address);
int cuMemcpyHtoDAsync_v2(uint64_t to, const void *from, size_t bytes, void *stream);
int cuMemcpyDtoHAsync_v2(void *to, uint64_t from, size_t bytes, void *stream);
int cuMemcpyDtoDAsync_v2(uint64_t to, uint64_t from, size_t bytes, void *stream);
int cuStreamSynchronize(void *stream);
// The driver has the first of these, and the mock has the second.
__attribute__((weak)) int cuLaunchHostFunc(void *stream, void (*function)(void *), void *data);
__attribute__((weak)) void pretendHold(void *stream, int held);

static void *context;
static uint64_t buffer;
static atomic_bool isHeld;

// The context is current only within the host's own calls, so the runtime must see to it.
#define CU(call) CHECK(!cuCtxPushCurrent_v2(context) && !(call) && !cuCtxPopCurrent_v2(&context))

void findDevice(nnc_host_desc *host) {
  CHECK(!cuInit(0) && !cuDevicePrimaryCtxRetain(&context, 0));
  host->api = "cuda";
  host->device = context;
}

uint64_t openDevice(nnc_host_desc *host, const nnc_needs_info *needs) {
  CU(cuMemAlloc_v2(&buffer, kHostBytes));
  return buffer;
}

void closeDevice(void) {
  CU(cuMemFree_v2(buffer));
  cuDevicePrimaryCtxRelease_v2(0);
}

void writeBuffer(uint64_t offset, const void *data, size_t bytes) {
  CU(cuMemcpyHtoDAsync_v2(buffer + offset, data, bytes, NULL) || cuStreamSynchronize(NULL));
}

void readBuffer(uint64_t offset, void *data, size_t bytes) {
  CU(cuMemcpyDtoHAsync_v2(data, buffer + offset, bytes, NULL) || cuStreamSynchronize(NULL));
}

void *beginCommands(void) { return NULL; }

void recordCopy(nnc_buffer from, uint64_t offset) {
  CU(cuMemcpyDtoDAsync_v2(buffer + offset, from.handle + from.offset, from.size, NULL));
}

void submitCommands(void) {}

static void waitForRelease(void *unused) {
  while (isHeld) {
  }
}

void holdQueue(void) {
  isHeld = true;
  if (pretendHold)
    pretendHold(NULL, true);
  else
    CU(cuLaunchHostFunc(NULL, waitForRelease, NULL));
}

void releaseQueue(void) {
  isHeld = false;
  if (pretendHold)
    pretendHold(NULL, false);
}
