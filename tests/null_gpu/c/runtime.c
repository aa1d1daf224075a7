/* The null GPU's CUDA runtime, cuBLAS and cuDNN: the entry points that must do more than succeed.

   It is compiled against a stack's own CUDA headers, since the structs differ between releases.
   Parameters after the last one that a function uses are left out, which the calling convention allows. */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "driver_types.h"
#include "null_gpu.h"

static __thread int last_error;

static int recorded(int error) {
    if (error) last_error = error;
    return error;
}

static int current_device(void) {
    int device;
    cuCtxGetDevice(&device);
    return device;
}

/* As in CUDA, the first call that needs a context makes it. */
static int in_context(void) { return recorded(null_gpu_open_context(current_device())); }

/* Makes a function jump to another, for a private copy of the runtime that the linker cannot replace. */
void null_gpu_redirect(unsigned char *function, void *replacement) {
    unsigned char jump[12] = {0x48, 0xb8, [10] = 0xff, 0xe0}; /* mov rax, replacement; jmp rax */
    memcpy(jump + 2, &replacement, sizeof replacement);
    mprotect((void *)((uintptr_t)function & ~(uintptr_t)4095), 8192, PROT_READ | PROT_WRITE | PROT_EXEC);
    memcpy(function, jump, sizeof jump);
}

/* ---- Errors ---- */

int cudaPeekAtLastError(void) { return last_error ?: null_gpu_sticky_error(); }

int cudaGetLastError(void) {
    int error = cudaPeekAtLastError();
    last_error = SUCCESS;
    return error;
}

const char *cudaGetErrorString(int error) {
    const char *text;
    cuGetErrorString(error, &text);
    return text;
}

const char *cudaGetErrorName(int error) { return cudaGetErrorString(error); }

/* ---- Devices ---- */

#define ANSWER(place, value) { *(place) = (value); return SUCCESS; }

int cudaGetDeviceCount(int *count) { return recorded(cuDeviceGetCount(count)); }
int cudaDriverGetVersion(int *version) { return cuDriverGetVersion(version); }
int cudaRuntimeGetVersion(int *version) ANSWER(version, RUNTIME_VERSION)
int cudaGetDevice(int *device) ANSWER(device, current_device())
int cudaDeviceGetAttribute(int *value, int attribute) ANSWER(value, null_gpu_attribute(attribute))
int cudaDeviceCanAccessPeer(int *can) ANSWER(can, 0)
int cudaDeviceSynchronize(void) { return in_context(); }
int cudaStreamSynchronize(void) { return in_context(); }
int cudaStreamBeginCapture(void) { return recorded(null_gpu_refuse("CUDA graphs")); }
int cudaStreamIsCapturing(void *stream, int *status) ANSWER(status, cudaStreamCaptureStatusNone)
int cudaStreamGetCaptureInfo(void *stream, int *status) ANSWER(status, cudaStreamCaptureStatusNone)
int cudaStreamGetCaptureInfo_v2(void *stream, int *status) ANSWER(status, cudaStreamCaptureStatusNone)

int cudaDeviceGetStreamPriorityRange(int *least, int *greatest) {
    *least = 0, *greatest = -5;
    return SUCCESS;
}

int cudaGetDriverEntryPoint(const char *name, void **function, uint64_t flags, int *status) {
    return cuGetProcAddress_v2(name, function, 0, flags, RUNTIME_VERSION >= 12000 ? status : NULL);
}

int cudaGetDriverEntryPointByVersion(const char *name, void **function, int version, uint64_t flags, int *status) {
    return cuGetProcAddress_v2(name, function, version, flags, status);
}

int cudaSetDevice(int device) {
    int count;
    cuDeviceGetCount(&count);
    if (device < 0 || device >= count) return recorded(INVALID_DEVICE);
    cuCtxSetCurrent(null_gpu_context(device));
    return RUNTIME_VERSION >= 12000 ? in_context() : SUCCESS;
}

int cudaGetDeviceProperties(struct cudaDeviceProp *gpu) {
    *gpu = (struct cudaDeviceProp){
        .name = GPU_NAME,
        .totalGlobalMem = MEMORY_BYTES,
        .major = null_gpu_attribute(cudaDevAttrComputeCapabilityMajor),
        .minor = null_gpu_attribute(cudaDevAttrComputeCapabilityMinor),
        .warpSize = null_gpu_attribute(cudaDevAttrWarpSize),
        .multiProcessorCount = null_gpu_attribute(cudaDevAttrMultiProcessorCount),
        .maxThreadsPerBlock = null_gpu_attribute(cudaDevAttrMaxThreadsPerBlock),
        .maxThreadsPerMultiProcessor = null_gpu_attribute(cudaDevAttrMaxThreadsPerMultiProcessor),
        .regsPerBlock = null_gpu_attribute(cudaDevAttrMaxRegistersPerBlock),
        .regsPerMultiprocessor = null_gpu_attribute(cudaDevAttrMaxRegistersPerMultiprocessor),
        .sharedMemPerBlock = null_gpu_attribute(cudaDevAttrMaxSharedMemoryPerBlock),
        .sharedMemPerBlockOptin = null_gpu_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin),
        .sharedMemPerMultiprocessor = null_gpu_attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor),
    };
    for (int axis = 0; axis < 3; axis++) {
        gpu->maxThreadsDim[axis] = null_gpu_attribute(cudaDevAttrMaxBlockDimX + axis);
        gpu->maxGridSize[axis] = null_gpu_attribute(cudaDevAttrMaxGridDimX + axis);
    }
    return SUCCESS;
}

int cudaGetDeviceProperties_v2(struct cudaDeviceProp *gpu) { return cudaGetDeviceProperties(gpu); }

/* ---- Memory ---- */

typedef struct Allocation {
    char *start;
    size_t bytes;
    struct cudaPointerAttributes attributes;
    struct Allocation *next;
} Allocation;

static Allocation *allocations;
static pthread_mutex_t allocations_lock = PTHREAD_MUTEX_INITIALIZER;

static int allocate(void **pointer, size_t bytes, enum cudaMemoryType type) {
    if (in_context()) return last_error;
    if (bytes > MEMORY_BYTES || posix_memalign(pointer, 512, bytes)) return recorded(OUT_OF_MEMORY);
    Allocation *made = malloc(sizeof *made);
    pthread_mutex_lock(&allocations_lock);
    *made = (Allocation){*pointer, bytes, {.type = type, .device = current_device()}, allocations};
    allocations = made;
    pthread_mutex_unlock(&allocations_lock);
    return SUCCESS;
}

/* Returns the link to the allocation that holds this address, or the list's last link. Hold the lock. */
static Allocation **link_to(const char *address) {
    Allocation **link = &allocations;
    while (*link && (address < (*link)->start || address >= (*link)->start + (*link)->bytes)) link = &(*link)->next;
    return link;
}

int cudaMalloc(void **pointer, size_t bytes) { return allocate(pointer, bytes, cudaMemoryTypeDevice); }
int cudaMallocHost(void **pointer, size_t bytes) { return allocate(pointer, bytes, cudaMemoryTypeHost); }
int cudaHostAlloc(void **pointer, size_t bytes) { return cudaMallocHost(pointer, bytes); }

int cudaFree(void *pointer) {
    pthread_mutex_lock(&allocations_lock);
    Allocation **link = link_to(pointer), *found = *link;
    if (found) *link = found->next;
    pthread_mutex_unlock(&allocations_lock);
    free(found);
    free(pointer);
    return in_context();
}

int cudaPointerGetAttributes(struct cudaPointerAttributes *attributes, void *pointer) {
    pthread_mutex_lock(&allocations_lock);
    Allocation *found = *link_to(pointer);
    *attributes = found ? found->attributes : (struct cudaPointerAttributes){.type = cudaMemoryTypeUnregistered};
    pthread_mutex_unlock(&allocations_lock);
    return SUCCESS;
}

int cudaFreeHost(void *pointer) { return cudaFree(pointer); }

int cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes) { return in_context() ?: cuMemGetInfo(free_bytes, total_bytes); }

int cudaMemcpy(void *to, const void *from, size_t bytes) {
    memmove(to, from, bytes);
    return in_context();
}

int cudaMemset(void *to, int value, size_t bytes) {
    memset(to, value, bytes);
    return in_context();
}

int cudaMemcpyAsync(void *to, const void *from, size_t bytes) { return cudaMemcpy(to, from, bytes); }
int cudaMemsetAsync(void *to, int value, size_t bytes) { return cudaMemset(to, value, bytes); }

int cudaMemcpyPeerAsync(void *to, int to_device, const void *from, int from_device, size_t bytes) {
    return cudaMemcpy(to, from, bytes);
}

/* ---- Launches ---- */

static __thread struct {
    Extent grid, block;
    size_t shared_bytes;
    void *stream;
} pending;

int __cudaPushCallConfiguration(Extent grid, Extent block, size_t shared_bytes, void *stream) {
    pending.grid = grid, pending.block = block, pending.shared_bytes = shared_bytes, pending.stream = stream;
    return SUCCESS;
}

int __cudaPopCallConfiguration(Extent *grid, Extent *block, size_t *shared_bytes, void **stream) {
    *grid = pending.grid, *block = pending.block, *shared_bytes = pending.shared_bytes, *stream = pending.stream;
    return SUCCESS;
}

int cudaLaunchKernel(void *kernel, Extent grid, Extent block) {
    return in_context() ?: recorded(null_gpu_launch(grid, block));
}

int __cudaLaunchKernel(void *kernel, Extent grid, Extent block) { return cudaLaunchKernel(kernel, grid, block); }
int __cudaGetKernel(void **kernel, void *function) ANSWER(kernel, function)
int cudaLaunchKernelExC(const Extent *configuration) { return cudaLaunchKernel(NULL, configuration[0], configuration[1]); }
int cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks) ANSWER(blocks, 4)
int cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks) ANSWER(blocks, 4)

int cudaFuncGetAttributes(struct cudaFuncAttributes *attributes) {
    int version = 10 * null_gpu_attribute(cudaDevAttrComputeCapabilityMajor);
    *attributes = (struct cudaFuncAttributes){.ptxVersion = version, .binaryVersion = version, .maxThreadsPerBlock = 1024};
    return SUCCESS;
}

/* ---- cuBLAS and cuDNN ---- */

#define JOIN(first, second) first##second
#define NUMBERED(number) JOIN(unused, number)
#define _ void *NUMBERED(__COUNTER__) /* a parameter that is not used */

int cublasCreate_v2(void **handle) {
    *handle = calloc(256, 1);
    return null_gpu_is("crowded") ? 1 /* CUBLAS_STATUS_NOT_INITIALIZED */ : SUCCESS;
}

int cublasLtMatmulAlgoGetHeuristic(_, _, _, _, _, _, _, int wanted, _, int *found) ANSWER(found, 1)

typedef struct {
    int algorithm, status;
    float time;
    size_t memory;
    int determinism, math_type, reserved[3];
} Algorithm;

static const Algorithm ANY_ALGORITHM = {.determinism = 1, .math_type = 3 /* CUDNN_FMA_MATH */};

#define CHOOSES_AN_ALGORITHM(name) \
    int name(_, _, _, _, _, int wanted, int *found, Algorithm *best) { *best = ANY_ALGORITHM; ANSWER(found, 1) }

CHOOSES_AN_ALGORITHM(cudnnGetConvolutionForwardAlgorithm_v7)
CHOOSES_AN_ALGORITHM(cudnnGetConvolutionBackwardDataAlgorithm_v7)
CHOOSES_AN_ALGORITHM(cudnnGetConvolutionBackwardFilterAlgorithm_v7)

int cudnnGetConvolutionForwardWorkspaceSize(_, _, _, _, _, _, size_t *bytes) ANSWER(bytes, 0)
int cudnnGetConvolutionBackwardDataWorkspaceSize(_, _, _, _, _, _, size_t *bytes) ANSWER(bytes, 0)
int cudnnGetConvolutionBackwardFilterWorkspaceSize(_, _, _, _, _, _, size_t *bytes) ANSWER(bytes, 0)
int cudnnGetBatchNormalizationTrainingExReserveSpaceSize(_, _, _, _, _, size_t *bytes) ANSWER(bytes, 0)
int cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize(_, _, _, _, _, _, _, _, size_t *bytes) ANSWER(bytes, 0)
int cudnnGetBatchNormalizationBackwardExWorkspaceSize(_, _, _, _, _, _, _, _, _, _, size_t *bytes) ANSWER(bytes, 0)
int cudnnGetCTCLossWorkspaceSize(_, _, _, _, _, _, _, _, size_t *bytes) ANSWER(bytes, 0)
int cudnnGetCTCLossWorkspaceSize_v8(_, _, _, _, _, size_t *bytes) ANSWER(bytes, 0)
