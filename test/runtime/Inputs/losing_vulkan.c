// Stands in for libvulkan.so.1, and passes calls on to the loader in $LOSE_LOADER. Once a kernel
// has been dispatched, $LOSE_IN (vkQueueSubmit or vkWaitSemaphores) says that the device is lost.
// With LOSE_IN=exit the process aborts as it exits, outside any call of a driver.
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef void *Find(void *handle, const char *name);

enum { kDeviceLost = -4 };

static Find *findOnDevice;
static void (*realDispatch)(void *, uint32_t, uint32_t, uint32_t);
static int (*realSubmit)(void *, uint32_t, const void *, void *);
static int (*realWait)(void *, const void *, uint64_t);
static int dispatched;

static int losesIn(const char *name) { return dispatched && strcmp(getenv("LOSE_IN"), name) == 0; }

static void dispatch(void *commands, uint32_t x, uint32_t y, uint32_t z) {
  dispatched = 1;
  realDispatch(commands, x, y, z);
}

static int submit(void *queue, uint32_t count, const void *work, void *fence) {
  return losesIn("vkQueueSubmit") ? kDeviceLost : realSubmit(queue, count, work, fence);
}

static int await(void *device, const void *semaphores, uint64_t timeout) {
  int result = realWait(device, semaphores, timeout);
  return losesIn("vkWaitSemaphores") ? kDeviceLost : result;
}

__attribute__((destructor)) static void leave(void) {
  if (losesIn("exit"))
    abort();
}

static void *getDeviceProcAddr(void *device, const char *name) {
  void *real = findOnDevice(device, name);
  if (strcmp(name, "vkCmdDispatch") == 0)
    return realDispatch = real, dispatch;
  if (strcmp(name, "vkQueueSubmit") == 0)
    return realSubmit = real, submit;
  if (strcmp(name, "vkWaitSemaphores") == 0)
    return realWait = real, await;
  return real;
}

void *vkGetInstanceProcAddr(void *instance, const char *name) {
  Find *find = dlsym(dlopen(getenv("LOSE_LOADER"), RTLD_NOW), "vkGetInstanceProcAddr");
  void *real = find(instance, name);
  if (strcmp(name, "vkGetDeviceProcAddr") == 0)
    return findOnDevice = real, getDeviceProcAddr;
  return real;
}
