// Links wgpu-native, which the runtime must then find in the process. WebGPU cannot hold a queue.
#include "host.h"

#include <string.h>
#include <wgpu.h>

static WGPUInstance instance;
static WGPUAdapter adapter;
static WGPUDevice device;
static WGPUQueue queue;
static WGPUBuffer buffer;
static WGPUCommandEncoder encoder;

void findDevice(nnc_host_desc *host) {
  WGPUInstanceExtras extras = {.chain.sType = (WGPUSType)WGPUSType_InstanceExtras,
                               .backends = WGPUInstanceBackend_Vulkan};
  instance = wgpuCreateInstance(&(WGPUInstanceDescriptor){.nextInChain = &extras.chain});
  CHECK(wgpuInstanceEnumerateAdapters(instance, NULL, NULL) == 1);
  wgpuInstanceEnumerateAdapters(instance, NULL, &adapter);
  host->api = "webgpu";
  host->adapter = adapter;
}

static void onDevice(WGPURequestDeviceStatus status, WGPUDevice made, WGPUStringView message,
                     void *first, void *second) {
  CHECK(status == WGPURequestDeviceStatus_Success);
  device = made;
}

static void onError(const WGPUDevice *source, WGPUErrorType type, WGPUStringView message,
                    void *first, void *second) {
  fprintf(stderr, "the host heard: %.*s\n", (int)message.length, message.data);
  abort();
}

static void onMapped(WGPUMapAsyncStatus status, WGPUStringView message, void *first, void *second) {
  CHECK(status == WGPUMapAsyncStatus_Success);
}

static uint64_t limit(const nnc_needs_info *needs, const char *name, uint64_t otherwise) {
  for (size_t i = 0; i < needs->limit_count; ++i)
    if (strcmp(needs->limits[i].name, name) == 0)
      return needs->limits[i].value;
  CHECK(needs->limit_count == 0);
  return otherwise;
}

// The limits are lowered to just what is asked for.
uint64_t openDevice(nnc_host_desc *host, const nnc_needs_info *needs) {
  WGPULimits limits = {0};
  wgpuAdapterGetLimits(adapter, &limits);
#define LOWER(name) limits.name = limit(needs, #name, limits.name)
  LOWER(maxComputeInvocationsPerWorkgroup);
  LOWER(maxComputeWorkgroupSizeX);
  LOWER(maxComputeWorkgroupStorageSize);
  LOWER(maxStorageBuffersPerShaderStage);
  LOWER(maxStorageBufferBindingSize);
  WGPUDeviceDescriptor descriptor = {.requiredFeatureCount = needs->feature_count,
                                     .requiredFeatures = needs->native_features,
                                     .requiredLimits = &limits,
                                     .uncapturedErrorCallbackInfo.callback = onError};
  wgpuAdapterRequestDevice(adapter, &descriptor,
                           (WGPURequestDeviceCallbackInfo){
                               .mode = WGPUCallbackMode_AllowSpontaneous, .callback = onDevice});
  host->device = device;
  queue = wgpuDeviceGetQueue(device);
  WGPUBufferUsage usage =
      WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc | WGPUBufferUsage_CopyDst;
  buffer =
      wgpuDeviceCreateBuffer(device, &(WGPUBufferDescriptor){.usage = usage, .size = kHostBytes});
  return (uint64_t)buffer;
}

void closeDevice(void) {
  wgpuBufferRelease(buffer);
  wgpuQueueRelease(queue);
  wgpuDeviceRelease(device);
  wgpuAdapterRelease(adapter);
  wgpuInstanceRelease(instance);
}

void writeBuffer(uint64_t offset, const void *data, size_t bytes) {
  wgpuQueueWriteBuffer(queue, buffer, offset, data, bytes);
}

void readBuffer(uint64_t offset, void *data, size_t bytes) {
  WGPUBufferUsage usage = WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst;
  WGPUBuffer staging =
      wgpuDeviceCreateBuffer(device, &(WGPUBufferDescriptor){.usage = usage, .size = bytes});
  wgpuCommandEncoderCopyBufferToBuffer(beginCommands(), buffer, offset, staging, 0, bytes);
  submitCommands();
  wgpuBufferMapAsync(
      staging, WGPUMapMode_Read, 0, bytes,
      (WGPUBufferMapCallbackInfo){.mode = WGPUCallbackMode_AllowSpontaneous, .callback = onMapped});
  wgpuDevicePoll(device, true, NULL);
  memcpy(data, wgpuBufferGetConstMappedRange(staging, 0, bytes), bytes);
  wgpuBufferRelease(staging);
}

void *beginCommands(void) { return encoder = wgpuDeviceCreateCommandEncoder(device, NULL); }

void recordCopy(nnc_buffer from, uint64_t offset) {
  WGPUBuffer source = (WGPUBuffer)from.handle; // NOLINT(performance-no-int-to-ptr)
  wgpuCommandEncoderCopyBufferToBuffer(encoder, source, from.offset, buffer, offset, from.size);
}

void submitCommands(void) {
  WGPUCommandBuffer commands = wgpuCommandEncoderFinish(encoder, NULL);
  wgpuQueueSubmit(queue, 1, &commands);
  wgpuCommandBufferRelease(commands);
  wgpuCommandEncoderRelease(encoder);
}

void holdQueue(void) {}
void releaseQueue(void) {}
