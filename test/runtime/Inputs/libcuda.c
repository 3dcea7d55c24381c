// Stands in for the CUDA driver. Every kernel adds its grid's size to the first word of its first
// argument, as count.spvasm does; one named `add` adds its second and third arguments instead. A
// call that the real driver would refuse aborts.
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kMostLaunches = 1024 };
typedef struct {
  int count;
  unsigned *words[kMostLaunches], terms[kMostLaunches];
} Graph;

typedef struct {
  unsigned grid[3], block[3], shared;
  void *stream;
  int *attributes;
  unsigned count;
} LaunchConfig;

static int contexts, objects, sharedLimit;
static Graph *capture;

static int make(void **out, size_t bytes) {
  assert(contexts > 0 && !capture);
  *out = calloc(1, bytes);
  ++objects;
  return 0;
}

static int destroy(void *object) {
  assert(contexts > 0);
  free(object);
  --objects;
  return 0;
}

static int copy(void *to, const void *from, size_t bytes) {
  assert(contexts > 0 && !capture);
  memcpy(to, from, bytes);
  return 0;
}

int cuInit(unsigned flags) { return 0; }
int cuGetErrorString(int error, const char **text) { return *text = "it went wrong", 0; }
int cuDeviceGetCount(int *count) { return *count = 1, 0; }
int cuDeviceGet(int *device, int index) { return *device = index, 0; }
int cuDeviceGetName(char *name, int size, int device) { return snprintf(name, size, "Pretend"), 0; }
int cuDeviceGetAttribute(int *value, int which, int device) {
  static const int values[128] = {[1] = 1024, [5] = 1 << 30, [16] = 3,
                                  [75] = 8,   [76] = 6,      [97] = 101376};
  return *value = values[which], 0;
}

int cuDevicePrimaryCtxRetain(void **context, int device) { return *context = &contexts, 0; }
int cuDevicePrimaryCtxRelease_v2(int device) { return assert(objects == 0 && contexts == 0), 0; }
int cuCtxPushCurrent_v2(void *context) { return assert(context == &contexts), ++contexts, 0; }
int cuCtxPopCurrent_v2(void **context) { return --contexts, 0; }

int cuCtxGetDevice(int *device) { return assert(contexts > 0), *device = 0, 0; }

int cuStreamCreate(void **stream, unsigned flags) { return make(stream, 1); }
int cuStreamDestroy_v2(void *stream) { return destroy(stream); }
int cuStreamSynchronize(void *stream) { return assert(contexts > 0 && !capture), 0; }

int cuEventCreate(void **event, unsigned flags) { return make(event, 1); }
int cuEventDestroy_v2(void *event) { return destroy(event); }
int cuEventRecord(void *event, void *stream) { return 0; }
int cuEventSynchronize(void *event) { return 0; }

int cuMemAllocHost_v2(void **address, size_t bytes) { return make(address, bytes); }
int cuMemFreeHost(void *address) { return destroy(address); }
int cuMemcpyDtoDAsync_v2(void *to, void *from, size_t bytes, void *stream) {
  return copy(to, from, bytes);
}
int cuMemAlloc_v2(void **address, size_t bytes) { return bytes >> 30 ? 2 : make(address, bytes); }
int cuMemFree_v2(void *address) { return destroy(address); }
int cuMemcpyHtoDAsync_v2(void *to, void *from, size_t bytes, void *stream) {
  return copy(to, from, bytes);
}
int cuMemcpyDtoHAsync_v2(void *to, void *from, size_t bytes, void *stream) {
  return copy(to, from, bytes);
}
int cuMemsetD8Async(void *to, unsigned char byte, size_t bytes, void *stream) {
  return memset(to, byte, bytes), 0;
}

int cuModuleLoadDataEx(void **module, const char *ptx, unsigned count, int *options,
                       void **values) {
  assert(count == 2 && options[0] == 5 && options[1] == 6);
  if (strstr(ptx, ".version"))
    return make(module, 1);
  snprintf(values[0], (size_t)values[1], "line 1: no .version");
  return 218;
}
int cuModuleUnload(void *module) { return destroy(module); }
int cuModuleGetFunction(void **function, void *module, const char *name) {
  return *(char *)module = strcmp(name, "add") == 0, *function = module, 0;
}
int cuFuncSetAttribute(void *function, int which, int value) {
  return assert(which == 8), sharedLimit = value, 0;
}

int cuStreamBeginCapture_v2(void *stream, int mode) {
  return make((void **)&capture, sizeof(Graph));
}
int cuLaunchKernel(void *function, unsigned grid, unsigned gridY, unsigned gridZ, unsigned block,
                   unsigned blockY, unsigned blockZ, unsigned shared, void *stream,
                   void **arguments, void **extra) {
  assert(capture && capture->count < kMostLaunches &&
         (shared <= 48 << 10 || shared <= sharedLimit));
  capture->words[capture->count] = *(unsigned **)arguments[0];
  capture->terms[capture->count++] =
      *(char *)function ? *(int *)arguments[1] + *(int *)arguments[2] : grid;
  return 0;
}
int cuDriverGetVersion(int *version) { return *version = atoi(getenv("PRETEND_CUDA_VERSION")), 0; }
// Counts each workgroup a thousand times, so that a test can tell.
int cuLaunchKernelEx(const LaunchConfig *config, void *function, void **arguments, void **extra) {
  assert(config->count == 1 && config->attributes[0] == 6 && config->attributes[2] == 1);
  return cuLaunchKernel(function, 1000 * config->grid[0], 1, 1, config->block[0], 1, 1,
                        config->shared, config->stream, arguments, extra);
}
int cuStreamEndCapture(void *stream, Graph **graph) { return *graph = capture, capture = NULL, 0; }
int cuGraphInstantiateWithFlags(void **executable, Graph *graph, unsigned long long flags) {
  return make(executable, sizeof(Graph)), copy(*executable, graph, sizeof(Graph));
}
int cuGraphLaunch(Graph *graph, void *stream) {
  assert(contexts > 0);
  for (int i = 0; i < graph->count; ++i)
    *graph->words[i] += graph->terms[i];
  return 0;
}
int cuGraphDestroy(void *graph) { return destroy(graph); }
int cuGraphExecDestroy(void *executable) { return destroy(executable); }
