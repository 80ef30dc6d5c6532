/* libascendcl */
#include "acl/acl.h"
#include "forward.h"

aclError aclInit(const char *configPath) { return ACL(W(configPath)); }
aclError aclFinalize(void) { return ACL(0); }

const char *aclrtGetSocName(void) {
    const char *name = NULL;
    ACL(W(&name));
    return name;
}

size_t aclDataTypeSize(aclDataType dataType) {
    uint64_t size = 0;
    ACL(W(&size), dataType);
    return size;
}

aclError aclrtSetDevice(int32_t deviceId) { return ACL(deviceId); }
aclError aclrtResetDevice(int32_t deviceId) { return ACL(deviceId); }
aclError aclrtGetDevice(int32_t *deviceId) { return ACL(W(deviceId)); }
aclError aclrtGetDeviceCount(uint32_t *count) { return ACL(W(count)); }
aclError aclrtSynchronizeDevice(void) { return ACL(0); }

aclError aclrtDeviceCanAccessPeer(int32_t *canAccessPeer, int32_t deviceId, int32_t peerDeviceId) {
    return ACL(W(canAccessPeer), deviceId, peerDeviceId);
}
aclError aclrtDeviceEnablePeerAccess(int32_t peerDeviceId, uint32_t flags) { return ACL(peerDeviceId, flags); }

aclError aclrtCreateContext(aclrtContext *context, int32_t deviceId) { return ACL(W(context), deviceId); }
aclError aclrtSetCurrentContext(aclrtContext context) { return ACL(W(context)); }
aclError aclrtGetCurrentContext(aclrtContext *context) { return ACL(W(context)); }
aclError aclrtDestroyContext(aclrtContext context) { return ACL(W(context)); }

aclError aclrtCreateStream(aclrtStream *stream) { return ACL(W(stream)); }
aclError aclrtCreateStreamWithConfig(aclrtStream *stream, uint32_t priority, uint32_t flags) {
    return ACL(W(stream), priority, flags);
}
aclError aclrtSynchronizeStream(aclrtStream stream) { return ACL(W(stream)); }
aclError aclrtDestroyStream(aclrtStream stream) { return ACL(W(stream)); }

aclError aclrtCreateEvent(aclrtEvent *event) { return ACL(W(event)); }
aclError aclrtRecordEvent(aclrtEvent event, aclrtStream stream) { return ACL(W(event), W(stream)); }
aclError aclrtSynchronizeEvent(aclrtEvent event) { return ACL(W(event)); }
aclError aclrtQueryEventStatus(aclrtEvent event, aclrtEventRecordedStatus *status) { return ACL(W(event), W(status)); }
aclError aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent event) { return ACL(W(stream), W(event)); }
aclError aclrtEventElapsedTime(float *ms, aclrtEvent start, aclrtEvent end) { return ACL(W(ms), W(start), W(end)); }
aclError aclrtDestroyEvent(aclrtEvent event) { return ACL(W(event)); }

aclError aclmdlRICaptureBegin(aclrtStream stream, aclmdlRICaptureMode mode) { return ACL(W(stream), mode); }
aclError aclmdlRICaptureEnd(aclrtStream stream, aclmdlRI *model) { return ACL(W(stream), W(model)); }
aclError aclmdlRIExecuteAsync(aclmdlRI model, aclrtStream stream) { return ACL(W(model), W(stream)); }
aclError aclmdlRIDestroy(aclmdlRI model) { return ACL(W(model)); }

aclError aclrtMalloc(void **devPtr, size_t size, aclrtMemMallocPolicy policy) { return ACL(W(devPtr), size, policy); }
aclError aclrtMallocAlign32(void **devPtr, size_t size, aclrtMemMallocPolicy policy) {
    return ACL(W(devPtr), size, policy);
}
aclError aclrtMallocHost(void **hostPtr, size_t size) { return ACL(W(hostPtr), size); }
aclError aclrtFree(void *devPtr) { return ACL(W(devPtr)); }
aclError aclrtFreeHost(void *hostPtr) { return ACL(W(hostPtr)); }
aclError aclrtGetMemInfo(aclrtMemAttr attr, size_t *free, size_t *total) { return ACL(attr, W(free), W(total)); }

aclError aclrtMemcpy(void *dst, size_t capacity, const void *src, size_t count, aclrtMemcpyKind kind) {
    return ACL(W(dst), capacity, W(src), count, kind);
}

aclError aclrtMemcpyAsync(void *dst, size_t capacity, const void *src, size_t count, aclrtMemcpyKind kind,
                          aclrtStream stream) {
    return ACL(W(dst), capacity, W(src), count, kind, W(stream));
}

aclError aclrtMemset(void *ptr, size_t capacity, int32_t value, size_t count) {
    return ACL(W(ptr), capacity, value, count);
}

aclError aclrtMemsetAsync(void *ptr, size_t capacity, int32_t value, size_t count, aclrtStream stream) {
    return ACL(W(ptr), capacity, value, count, W(stream));
}
