// A program that owns a device, with one queue and one buffer. Each API has a file that plays it.
#pragma once

#include "../checks.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { kHostBytes = 1 << 16 };

// Fills in what nnc_needs_create takes.
void findDevice(nnc_host_desc *host);
// Enables just `needs`, fills in the rest, and gives the buffer's handle.
uint64_t openDevice(nnc_host_desc *host, const nnc_needs_info *needs);
void closeDevice(void);

// These come after all submitted work.
void writeBuffer(uint64_t offset, const void *data, size_t bytes);
void readBuffer(uint64_t offset, void *data, size_t bytes);

void *beginCommands(void);
void recordCopy(nnc_buffer from, uint64_t offset);
void submitCommands(void);

// Keeps later work from starting, where the API can, so that to wait for it is to hang.
void holdQueue(void);
void releaseQueue(void);

#ifdef __cplusplus
}
#endif
