/* v3dv opens its GPU's primary node, which the kernel shim lacks, and so opens an empty path. This gives it the
 * shim's render node instead. */
#define _GNU_SOURCE
#include <dlfcn.h>

static int open_by(const char *function, const char *path, int flags, int mode) {
    int (*next)(const char *, int, ...) = dlsym(RTLD_NEXT, function);
    return next(path[0] ? path : "/dev/dri/renderD128", flags, mode);
}

/* On aarch64 the mode is in the same register whether the call is variadic or not. */
int open_plain(const char *path, int flags, int mode) __asm__("open");
int open_large(const char *path, int flags, int mode) __asm__("open64");

int open_plain(const char *path, int flags, int mode) { return open_by("open", path, flags, mode); }
int open_large(const char *path, int flags, int mode) { return open_by("open64", path, flags, mode); }
