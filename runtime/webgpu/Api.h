// The part of wgpu-native that the back end uses, found at run time.
#pragma once

#include "runtime/core/SharedLibrary.h"

#include <cstdlib>
#include <wgpu.h>

namespace nnc::runtime::webgpu {

class Api {
  static const char *libraryName() {
    const char *chosen = std::getenv("NNC_WGPU_LIBRARY");
    return chosen && *chosen ? chosen : "libwgpu_native.so";
  }

  SharedLibrary library{libraryName()};

public:
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name being declared.
#define NNC_FUNCTION(name)                                                                         \
  decltype(&::wgpu##name) name = library.find<decltype(::wgpu##name)>("wgpu" #name)
  NNC_FUNCTION(GetVersion);
  NNC_FUNCTION(CreateInstance);
  NNC_FUNCTION(InstanceEnumerateAdapters);
  NNC_FUNCTION(InstanceRelease);
  NNC_FUNCTION(AdapterGetInfo);
  NNC_FUNCTION(AdapterInfoFreeMembers);
  NNC_FUNCTION(AdapterGetLimits);
  NNC_FUNCTION(AdapterHasFeature);
  NNC_FUNCTION(AdapterRequestDevice);
  NNC_FUNCTION(AdapterRelease);

  NNC_FUNCTION(DeviceGetQueue);
  NNC_FUNCTION(DevicePoll);
  NNC_FUNCTION(DeviceRelease);
  NNC_FUNCTION(QueueSubmitForIndex);
  NNC_FUNCTION(QueueWriteBuffer);
  NNC_FUNCTION(QueueRelease);

  NNC_FUNCTION(DeviceCreateBuffer);
  NNC_FUNCTION(BufferMapAsync);
  NNC_FUNCTION(BufferGetConstMappedRange);
  NNC_FUNCTION(BufferRelease);

  NNC_FUNCTION(DeviceCreateShaderModule);
  NNC_FUNCTION(ShaderModuleRelease);
  NNC_FUNCTION(DeviceCreateBindGroupLayout);
  NNC_FUNCTION(BindGroupLayoutRelease);
  NNC_FUNCTION(DeviceCreatePipelineLayout);
  NNC_FUNCTION(PipelineLayoutRelease);
  NNC_FUNCTION(DeviceCreateComputePipeline);
  NNC_FUNCTION(ComputePipelineRelease);
  NNC_FUNCTION(DeviceCreateBindGroup);
  NNC_FUNCTION(BindGroupRelease);

  NNC_FUNCTION(DeviceCreateCommandEncoder);
  NNC_FUNCTION(CommandEncoderCopyBufferToBuffer);
  NNC_FUNCTION(CommandEncoderBeginComputePass);
  NNC_FUNCTION(CommandEncoderFinish);
  NNC_FUNCTION(CommandEncoderRelease);
  NNC_FUNCTION(CommandBufferRelease);
  NNC_FUNCTION(ComputePassEncoderSetPipeline);
  NNC_FUNCTION(ComputePassEncoderSetBindGroup);
  NNC_FUNCTION(ComputePassEncoderDispatchWorkgroups);
  NNC_FUNCTION(ComputePassEncoderEnd);
  NNC_FUNCTION(ComputePassEncoderRelease);
#undef NNC_FUNCTION
  // NOLINTEND(bugprone-macro-parentheses)
};

inline WGPUStringView viewOf(std::string_view text) { return {text.data(), text.size()}; }

inline std::string textOf(WGPUStringView view) {
  if (!view.data)
    return {};
  return view.length == WGPU_STRLEN ? std::string(view.data) : std::string(view.data, view.length);
}

} // namespace nnc::runtime::webgpu
