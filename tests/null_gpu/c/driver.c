/* The null GPU's driver, libcuda.so.1. Device memory is host memory. Launches are checked, but no kernel runs. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "null_gpu.h"

#define UNTESTED 125
#define FIRST_CONTEXT 0x1000

static int has_context[MAX_GPUS], sticky_error;
static pid_t refused_in;
static __thread void *contexts[64];
static __thread int depth, is_filled, launches;

static const char *setting(const char *name, const char *otherwise) { return getenv(name) ?: otherwise; }

int null_gpu_is(const char *state) { return !strcmp(setting("NULL_GPU_STATE", "free"), state); }

/* A built stack inherits no PYTHONPATH, so the driver itself brings in its Python half. */
__attribute__((constructor)) static void add_python_half(void) {
    const char *path = setting("PYTHONPATH", "");
    char *longer;
    if (!strstr(path, SITE_PACKAGES) && asprintf(&longer, "%s%s%s", path, *path ? ":" : "", SITE_PACKAGES) > 0)
        setenv("PYTHONPATH", longer, 1);
}

/* ---- What cannot be computed ---- */

static void exit_untested(void) {
    if (refused_in != getpid()) return;
    fflush(NULL);
    _exit(UNTESTED);
}

/* The harness reads this line, or the exit code, so that even an error that is swallowed gives `not-run`. */
int null_gpu_refuse(const char *what) {
    fprintf(stderr, "\nthe stand-in GPU cannot compute %s\n", what);
    if (!refused_in) atexit(exit_untested);
    refused_in = getpid();
    return NOT_SUPPORTED;
}

/* Between these two calls, the Python half promises to fill in what the kernels would have written. */
void null_gpu_begin_fill(void) { is_filled = 1, launches = 0; }

int null_gpu_end_fill(void) {
    is_filled = 0;
    return launches;
}

int null_gpu_library_call(void) {
    launches++;
    return SUCCESS;
}

int null_gpu_launch(Extent grid, Extent block) {
    uint64_t threads = (uint64_t)block.x * block.y * block.z;
    if (sticky_error) return sticky_error;
    if (!grid.x || !grid.y || !grid.z || grid.x > INT32_MAX || grid.y > 65535 || grid.z > 65535)
        return INVALID_CONFIGURATION;
    if (!threads || threads > 1024 || block.z > 64) return INVALID_CONFIGURATION;
    launches++;
    return is_filled ? SUCCESS : null_gpu_refuse("a kernel that is launched outside torch's operators, such as k2's");
}

/* ---- Errors ---- */

void null_gpu_fail_assert(void) { sticky_error = DEVICE_ASSERT; }

int null_gpu_sticky_error(void) { return sticky_error; }

int cuGetErrorString(int error, const char **text) {
    switch (error) {
        case SUCCESS: *text = "no error"; break;
        case OUT_OF_MEMORY: *text = "out of memory"; break;
        case INVALID_CONFIGURATION: *text = "invalid configuration argument"; break;
        case DEVICE_UNAVAILABLE: *text = "CUDA-capable device(s) is/are busy or unavailable"; break;
        case NO_DEVICE: *text = "no CUDA-capable device is detected"; break;
        case INVALID_DEVICE: *text = "invalid device ordinal"; break;
        case DEVICE_ASSERT: *text = "device-side assert triggered"; break;
        case NOT_SUPPORTED: *text = "operation not supported"; break;
        default: *text = "invalid argument";
    }
    return SUCCESS;
}

int cuGetErrorName(int error, const char **text) { return cuGetErrorString(error, text); }

/* ---- Devices ---- */

/* Fills in the node's own numbers of the visible GPUs. As in CUDA, the list ends at its first bad entry. */
static int find_visible(int numbers[MAX_GPUS]) {
    int installed = atoi(setting("NULL_GPU_COUNT", "1")), count = 0;
    const char *list = setting("CUDA_VISIBLE_DEVICES", "0,1,2,3,4,5,6,7");
    while (count < MAX_GPUS) {
        char *end;
        long number = strtol(list, &end, 10);
        if (end == list || number < 0 || number >= installed) break;
        numbers[count++] = number;
        list = end + (*end == ',');
    }
    return count;
}

int cuDeviceGetCount(int *count) {
    int numbers[MAX_GPUS];
    *count = find_visible(numbers);
    return *count ? SUCCESS : NO_DEVICE;
}

int cuInit(unsigned flags) { return cuDeviceGetCount(&(int){0}); }

int cuDriverGetVersion(int *version) {
    *version = 13000;
    return SUCCESS;
}

int cuDeviceGet(int *device, int index) {
    int numbers[MAX_GPUS];
    *device = index;
    return index >= 0 && index < find_visible(numbers) ? SUCCESS : INVALID_DEVICE;
}

int cuDeviceGetName(char *name, int size, int device) {
    snprintf(name, size, GPU_NAME);
    return SUCCESS;
}

int cuDeviceGetUuid(char uuid[16], int device) {
    int numbers[MAX_GPUS] = {0};
    find_visible(numbers);
    memset(uuid, 0, 16);
    snprintf(uuid, 16, "%.12s-%d", setting("NULL_GPU_NODE", ""), numbers[device] % MAX_GPUS);
    return SUCCESS;
}

/* An A100's figures, by the numbers of CUdevice_attribute. */
int null_gpu_attribute(int attribute) {
    int major = 0, minor = 0;
    sscanf(setting("NULL_GPU_CAPABILITY", "8.0"), "%d.%d", &major, &minor);
    switch (attribute) {
        case 1: case 2: case 3: return 1024;  /* threads in a block, and along its x and y */
        case 4: return 64;                    /* along its z */
        case 5: return INT32_MAX;             /* blocks along a grid's x */
        case 6: case 7: return 65535;         /* along its y and z */
        case 8: return 49152;                 /* shared memory of a block */
        case 10: return 32;                   /* warp size */
        case 12: case 82: return 65536;       /* registers of a block, and of a multiprocessor */
        case 16: return 108;                  /* multiprocessors */
        case 20: return null_gpu_is("exclusive") || null_gpu_is("busy") ? 3 : 0;  /* compute mode */
        case 39: return 2048;                 /* threads of a multiprocessor */
        case 75: return major;
        case 76: return minor;
        case 81: case 97: return 166912;      /* shared memory of a multiprocessor, and of a block that opts in */
        default: return 0;
    }
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    *value = null_gpu_attribute(attribute);
    return SUCCESS;
}

/* ---- Contexts ---- */

/* An abstract socket's name has one owner at a time, and is freed when that process ends. */
static int take_exclusively(int device) {
    struct sockaddr_un address = {AF_UNIX, "\0null-gpu-"};
    int owner = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    cuDeviceGetUuid(address.sun_path + 10, device);
    if (!bind(owner, (struct sockaddr *)&address, sizeof address)) return 1;
    close(owner);
    return 0;
}

int null_gpu_open_context(int device) {
    if (has_context[device]) return sticky_error;
    if (null_gpu_is("full")) return OUT_OF_MEMORY;
    if (null_gpu_is("busy") || (null_gpu_is("exclusive") && !take_exclusively(device))) return DEVICE_UNAVAILABLE;
    has_context[device] = 1;
    return sticky_error;
}

void *null_gpu_context(int device) { return (void *)(intptr_t)(FIRST_CONTEXT + device); }

int cuDevicePrimaryCtxRetain(void **context, int device) {
    *context = null_gpu_context(device);
    return null_gpu_open_context(device);
}

int cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *is_active) {
    *flags = 0, *is_active = has_context[device];
    return SUCCESS;
}

int cuCtxGetDevice(int *device) {
    *device = contexts[depth] ? (intptr_t)contexts[depth] - FIRST_CONTEXT : 0;
    return SUCCESS;
}

int cuCtxGetCurrent(void **context) {
    int device;
    cuCtxGetDevice(&device);
    *context = has_context[device] ? null_gpu_context(device) : NULL;
    return SUCCESS;
}

int cuCtxSetCurrent(void *context) {
    contexts[depth] = context;
    return SUCCESS;
}

int cuCtxPushCurrent(void *context) {
    if (depth + 1 == sizeof contexts / sizeof *contexts) return INVALID_VALUE;
    contexts[++depth] = context;
    return SUCCESS;
}

int cuCtxPopCurrent(void **context) {
    if (context) cuCtxGetCurrent(context);
    if (depth) depth--;
    else contexts[0] = NULL;
    return SUCCESS;
}

int cuCtxSynchronize(void) { return sticky_error; }

/* ---- Memory ---- */

int cuMemGetInfo(size_t *free_bytes, size_t *total_bytes) {
    *total_bytes = MEMORY_BYTES;
    *free_bytes = null_gpu_is("crowded") ? 64 << 20 : MEMORY_BYTES;
    return sticky_error;
}

/* Numba asks only for the device's address of a pointer, which is the same. */
int cuPointerGetAttribute(void **value, int attribute, void *pointer) {
    *value = pointer;
    return SUCCESS;
}

/* ---- Modules and launches ---- */

#define RETURNS_A_HANDLE(name) int name(void **handle) { *handle = calloc(8, 1); return SUCCESS; }
#define SUCCEEDS(name) int name(void) { return SUCCESS; }

RETURNS_A_HANDLE(cuModuleLoadData)
RETURNS_A_HANDLE(cuModuleLoadDataEx)
RETURNS_A_HANDLE(cuModuleGetFunction)
RETURNS_A_HANDLE(cuLibraryLoadData)
RETURNS_A_HANDLE(cuLibraryGetKernel)
RETURNS_A_HANDLE(cuKernelGetFunction)
SUCCEEDS(cuDevicePrimaryCtxRelease)
SUCCEEDS(cuFuncGetAttribute)
SUCCEEDS(cuIpcOpenMemHandle)
SUCCEEDS(cuKernelGetAttribute)
SUCCEEDS(cuLibraryUnload)
SUCCEEDS(cuLinkAddData)
SUCCEEDS(cuLinkDestroy)
SUCCEEDS(cuModuleUnload)
SUCCEEDS(cuStreamSynchronize)

int cuLinkCreate(unsigned count, void *options, void *values, void **state) {
    *state = calloc(8, 1);
    return SUCCESS;
}

int cuLinkComplete(void *state, void **cubin, size_t *bytes) {
    *cubin = state, *bytes = 8;
    return SUCCESS;
}

int cuLaunchKernel(void *function, unsigned x, unsigned y, unsigned z, unsigned width, unsigned height, unsigned deep) {
    int error = null_gpu_launch((Extent){x, y, z}, (Extent){width, height, deep});
    return error == INVALID_CONFIGURATION ? INVALID_VALUE : error;
}

int cuLaunchKernelEx(const Extent *shape) {
    return cuLaunchKernel(NULL, shape[0].x, shape[0].y, shape[0].z, shape[1].x, shape[1].y, shape[1].z);
}

/* NVIDIA's own libraries ask for its private interfaces. NVRTC does without them. */
int cuGetExportTable(void) { return NOT_SUPPORTED; }

static int unknown_entry_point(void) { return null_gpu_refuse("a call that its driver lacks"); }

/* NVIDIA's Python bindings look up every entry point through this one. */
int cuGetProcAddress_v2(const char *name, void **function, int version, uint64_t flags, int *status) {
    *function = dlsym(RTLD_DEFAULT, name) ?: unknown_entry_point;
    if (status) *status = SUCCESS;
    return SUCCESS;
}
