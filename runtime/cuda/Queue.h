// A context and a stream in it, and the objects that belong to them.
#pragma once

#include "runtime/cuda/Api.h"

#include <memory>

namespace nnc::runtime::cuda {

struct Queue {
  std::shared_ptr<const Api> api;
  Context context = nullptr;
  Stream stream = nullptr;
};

/// Gives the API with the context current, and restores the thread's own context afterwards. If
/// that fails, so does the next call.
class Current {
public:
  explicit Current(const Queue &queue)
      : api(*queue.api), pushed(api.contextPush.unchecked(queue.context) == kSuccess) {}
  Current(const Current &) = delete;
  Current &operator=(const Current &) = delete;
  ~Current() {
    if (Context popped = nullptr; pushed)
      api.contextPop.unchecked(&popped);
  }

  const Api *operator->() const { return &api; }

private:
  const Api &api;
  bool pushed;
};

/// Owns a handle, which the API's function `Destroy` frees.
template <typename Handle, auto Destroy>
struct Owned {
  explicit Owned(const Queue &queue) : queue(queue) {}
  Owned(const Owned &) = delete;
  Owned &operator=(const Owned &) = delete;
  ~Owned() {
    if (Current current(queue); handle)
      (*queue.api.*Destroy).unchecked(handle);
  }

  const Queue &queue;
  Handle handle{};
};

} // namespace nnc::runtime::cuda
