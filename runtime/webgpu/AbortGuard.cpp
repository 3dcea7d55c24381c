#include "runtime/webgpu/AbortGuard.h"

#include <csetjmp>
#include <csignal>
#include <unistd.h>

namespace nnc::runtime::webgpu {
namespace {

thread_local sigjmp_buf *landing = nullptr;
struct sigaction hostAction;

/// POSIX lets a handler end an abort by not returning.
void onAbort(int signal, siginfo_t *info, void *context) {
  if (landing && info->si_pid == getpid())
    siglongjmp(*landing, 1);
  if (hostAction.sa_handler == SIG_DFL) {
    sigaction(signal, &hostAction, nullptr);
    raise(signal);
  } else if (hostAction.sa_handler == SIG_IGN) {
    return;
  } else if (hostAction.sa_flags & SA_SIGINFO) {
    hostAction.sa_sigaction(signal, info, context);
  } else {
    hostAction.sa_handler(signal);
  }
}

bool installHandler() {
  struct sigaction action{};
  action.sa_sigaction = onAbort;
  // With the signal left unblocked, a landing has no mask to restore, which would take a system
  // call in every guarded call.
  action.sa_flags = SA_SIGINFO | SA_NODEFER;
  return sigaction(SIGABRT, &action, &hostAction) == 0;
}

} // namespace

bool survivesAbort(void (*function)(void *), void *argument) {
  [[maybe_unused]] static const bool installed = installHandler();
  sigjmp_buf here;
  if (sigsetjmp(here, /*savemask=*/0) != 0) {
    landing = nullptr;
    return false;
  }
  landing = &here;
  function(argument);
  landing = nullptr;
  return true;
}

} // namespace nnc::runtime::webgpu
