#include "runtime/opencl/Api.h"

namespace nnc::runtime::opencl {
namespace {

const char *describe(cl_int status) {
  switch (status) {
  case CL_DEVICE_NOT_AVAILABLE:
    return "the device is not available";
  case CL_MEM_OBJECT_ALLOCATION_FAILURE:
    return "out of device memory";
  case CL_OUT_OF_HOST_MEMORY:
    return "out of host memory";
  // The second is what some drivers say of a queue whose kernel faulted.
  case CL_OUT_OF_RESOURCES:
  case CL_INVALID_COMMAND_QUEUE:
  case CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST:
    return "the device was lost, or ran out of resources";
  case CL_INVALID_KERNEL_NAME:
    return "the file has no such kernel";
  case CL_INVALID_ARG_INDEX:
  case CL_INVALID_KERNEL_ARGS:
    return "the kernel's arguments are not the manifest's bindings";
  case CL_INVALID_WORK_GROUP_SIZE:
    return "the kernel cannot have the manifest's number of threads";
  default:
    return "the call failed";
  }
}

} // namespace

void check(cl_int status, std::string_view action) {
  if (status == CL_SUCCESS)
    return;
  bool memory = status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY;
  fail(memory ? NNC_OUT_OF_MEMORY : NNC_DEVICE_FAILED, "OpenCL cannot ", action, ": ",
       describe(status), " (", status, ")");
}

} // namespace nnc::runtime::opencl
