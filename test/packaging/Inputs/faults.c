/* Preloaded, this counts the calls that change files. The one numbered KILL_AT kills the process,
   and from the one numbered FULL_AT on, the disk has no room. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static int is_full(void) {
  static int calls;
  const char *kill_at = getenv("KILL_AT"), *full_at = getenv("FULL_AT");
  ++calls;
  if (kill_at && calls == atoi(kill_at))
    raise(SIGKILL);
  if (!full_at || calls < atoi(full_at))
    return 0;
  errno = ENOSPC;
  return 1;
}

int mkdir(const char *path, mode_t mode) { return is_full() ? -1 : REAL(mkdir)(path, mode); }

ssize_t write(int file, const void *bytes, size_t size) {
  return file > STDERR_FILENO && is_full() ? -1 : REAL(write)(file, bytes, size);
}

int rename(const char *from, const char *to) { return is_full() ? -1 : REAL(rename)(from, to); }

int remove(const char *path) {
  is_full();
  return REAL(remove)(path);
}
