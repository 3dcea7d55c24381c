// RUN: nnc-opt %s --split-input-file --verify-diagnostics --nnc-write-bundle='variant=vulkan:baseline folder=%t'

thread.kernel @kernel threads 1 writable [] {
  %word = thread.word 2
}
thread.program "run" reads [] writes [] {
  // expected-error @+1 {{gives 2 words, but its kernel reads 3}}
  thread.launch @kernel [] grid <fixed = 1, per_block = 0, block_rows = 1, per_unit = 1> {words = array<i32: 1, 2>}
}

// -----

thread.kernel @kernel threads 1 writable [] {
  %word = thread.word 32
}
thread.program "run" reads [] writes [] {
  // expected-error @+1 {{has a kernel that reads 33 words, but the most is 32}}
  thread.launch @kernel [] grid <fixed = 1, per_block = 0, block_rows = 1, per_unit = 1>
}
