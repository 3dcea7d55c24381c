// RUN: nnc-opt %s --verify-diagnostics --nnc-write-bundle='variant=vulkan:baseline folder=%t'

// expected-error @below {{reads 33 launch constants, but the most is 32}}
thread.kernel @kernel threads 1 writable [] {
  %constant = thread.launch_constant 32
}
