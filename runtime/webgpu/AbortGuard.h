// wgpu-native calls abort() where it should report an error: above all when a submission or a wait
// finds the device lost, which nothing can test beforehand. This turns that into a return.
#pragma once

namespace nnc::runtime::webgpu {

/// Calls `function(argument)`, and returns false if this thread aborted meanwhile. The frames that
/// it leaves are not unwound, so whatever they worked on must never be used or freed again.
///
/// The first call installs a handler for SIGABRT, which passes any other abort on as before.
bool survivesAbort(void (*function)(void *), void *argument);

template <typename Action>
bool survivesAbort(Action action) {
  return survivesAbort([](void *closure) { (*static_cast<Action *>(closure))(); }, &action);
}

} // namespace nnc::runtime::webgpu
