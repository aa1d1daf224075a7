/* What the null GPU's driver offers to its runtime. The two number these errors alike. */
#include <stddef.h>
#include <stdint.h>

enum {
    SUCCESS = 0,
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    INVALID_CONFIGURATION = 9,
    DEVICE_UNAVAILABLE = 46,
    NO_DEVICE = 100,
    INVALID_DEVICE = 101,
    DEVICE_ASSERT = 710,
    NOT_SUPPORTED = 801,
};

#define GPU_NAME "Null GPU (stand-in)"
#define MEMORY_BYTES ((size_t)16 << 30)
#define MAX_GPUS 8

typedef struct {
    unsigned x, y, z;
} Extent;

int null_gpu_is(const char *state);
int null_gpu_attribute(int attribute);
int null_gpu_open_context(int device);
int null_gpu_launch(Extent grid, Extent block);
int null_gpu_refuse(const char *what);
int null_gpu_library_call(void);
int null_gpu_sticky_error(void);

int cuDeviceGetCount(int *count);
int cuDriverGetVersion(int *version);
int cuMemGetInfo(size_t *free_bytes, size_t *total_bytes);
int cuGetProcAddress_v2(const char *name, void **function, int version, uint64_t flags, int *status);
int cuCtxGetDevice(int *device);
int cuCtxSetCurrent(void *context);
int cuGetErrorString(int error, const char **text);
void *null_gpu_context(int device);
