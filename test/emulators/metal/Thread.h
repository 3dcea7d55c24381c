// What the emulator hands to a thread of a compiled kernel. Both sides compile this file.
#pragma once

struct NncThread {
  void *const *buffers;
  unsigned index, group, groups;
  /// These return when the other threads have come to the same `line` of the kernel.
  void (*barrier)(NncThread *self, unsigned line);
  unsigned (*shuffleXor)(NncThread *self, unsigned line, unsigned bits, unsigned mask);
};
