// Links the mock in test/runtime/Inputs/libcuda.c, and works in the default stream.
#include "host.h"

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
void pretendHold(void *stream, int held);

static void *context;
static uint64_t buffer;

// The context is current only within the host's own calls, so the runtime must see to it.
#define CU(call) CHECK(!cuCtxPushCurrent_v2(context) && !(call) && !cuCtxPopCurrent_v2(&context))

void findDevice(nnc_host_desc *host) {
  cuDevicePrimaryCtxRetain(&context, 0);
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
void holdQueue(void) { pretendHold(NULL, true); }
void releaseQueue(void) { pretendHold(NULL, false); }
