#include "host.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

static cl_context context;
static cl_command_queue queue;
static cl_mem whole, buffer;
static cl_event gate;

// The one that nnc would open, since bits are compared.
static cl_device_id bestDevice(void) {
  enum { kMostPlatforms = 8 };
  cl_platform_id platforms[kMostPlatforms];
  cl_uint count;
  cl_device_id device;
  CHECK(clGetPlatformIDs(kMostPlatforms, platforms, &count) == CL_SUCCESS);
  for (cl_uint i = 0; i < count && i < kMostPlatforms; ++i)
    if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_GPU, 1, &device, NULL) == CL_SUCCESS)
      return device;
  CHECK(clGetDeviceIDs(platforms[0], CL_DEVICE_TYPE_ALL, 1, &device, NULL) == CL_SUCCESS);
  return device;
}

void findDevice(nnc_host_desc *host) {
  cl_device_id device = bestDevice();
  context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  host->api = "opencl";

  host->queue = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
  nnc_device *adopted;
  nnc_error *error = nnc_device_adopt(host, &adopted);
  CHECK(host->queue && nnc_error_code(error) == NNC_INVALID_ARGUMENT);
  nnc_error_destroy(error);
  clReleaseCommandQueue(host->queue);

  host->queue = queue = clCreateCommandQueue(context, device, 0, NULL);
}

// The harder case: the host's buffer is itself a part of another.
uint64_t openDevice(nnc_host_desc *host, const nnc_needs_info *needs) {
  whole = clCreateBuffer(context, CL_MEM_READ_WRITE, (size_t)2 * kHostBytes, NULL, NULL);
  buffer = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION,
                             &(cl_buffer_region){kHostBytes, kHostBytes}, NULL);
  CHECK(buffer);
  return (uint64_t)buffer;
}

void closeDevice(void) {
  CHECK(clFinish(queue) == CL_SUCCESS);
  clReleaseMemObject(buffer);
  clReleaseMemObject(whole);
  CHECK(clReleaseCommandQueue(queue) == CL_SUCCESS && clReleaseContext(context) == CL_SUCCESS);
}

void writeBuffer(uint64_t offset, const void *data, size_t bytes) {
  CHECK(!clEnqueueWriteBuffer(queue, buffer, CL_TRUE, offset, bytes, data, 0, NULL, NULL));
}

void readBuffer(uint64_t offset, void *data, size_t bytes) {
  CHECK(!clEnqueueReadBuffer(queue, buffer, CL_TRUE, offset, bytes, data, 0, NULL, NULL));
}

void *beginCommands(void) { return queue; }

void recordCopy(nnc_buffer from, uint64_t offset) {
  cl_mem source = (cl_mem)from.handle; // NOLINT(performance-no-int-to-ptr)
  CHECK(!clEnqueueCopyBuffer(queue, source, buffer, from.offset, offset, from.size, 0, NULL, NULL));
}

void submitCommands(void) { CHECK(!clFlush(queue)); }

void holdQueue(void) {
  gate = clCreateUserEvent(context, NULL);
  CHECK(!clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL));
}

void releaseQueue(void) {
  CHECK(!clSetUserEventStatus(gate, CL_COMPLETE) && !clReleaseEvent(gate));
}
