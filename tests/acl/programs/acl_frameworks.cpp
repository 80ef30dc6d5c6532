// Capture and replay, the other calls that frameworks make, and warnings.
// A line that must be reported ends with its case's name.
#include <dlfcn.h>

#include <thread>

#include "acl_call.h"

static void begin(aclmdlRICaptureMode mode = ACL_MODEL_RI_CAPTURE_MODE_GLOBAL) { OK(aclmdlRICaptureBegin(stream, mode)); }

static aclmdlRI end() {
    aclmdlRI model;
    OK(aclmdlRICaptureEnd(stream, &model));
    return model;
}

static aclrtEvent recorded(aclrtStream on) {
    aclrtEvent event;
    OK(aclrtCreateEvent(&event) || aclrtRecordEvent(event, on));
    return event;
}

static void *fresh(size_t bytes) {
    void *data;
    OK(aclrtMallocAlign32(&data, bytes, POLICY));
    return data;
}

static void replays() {
    Call c;
    float *pinned, got[2] = {}, ms = -1;
    OK(aclrtMallocHost((void **)&pinned, 12));
    begin();
    aclrtEvent start = recorded(stream);
    OK(aclrtMemcpyAsync(c.in, 24, host, 24, UP, stream));
    OK(aclrtMemsetAsync(c.in, 24, 0, 12, stream));
    OK(aclrtMemcpyAsync(c.in, 24, pinned, 12, ACL_MEMCPY_DEFAULT, stream));
    c.room = fresh(512);
    OK(c.plan() || c.launch());
    EXPECT(c.launch(), INVALID, "consumed");
    OK(aclrtMemcpyAsync(got, 8, c.out, 8, DOWN, stream));
    aclrtEvent done = recorded(stream);
    aclmdlRI model = end();
    for (aclTensor *used : {c.self, c.values, c.indices}) OK(aclDestroyTensor(used));
    TRUE(c.gave(0, 0) && got[1] == 0);
    for (int round = 1; round < 5; round++) {
        pinned[0] = pinned[1] = pinned[2] = round;
        host[3] = host[4] = -round;
        OK(aclmdlRIExecuteAsync(model, round % 2 ? stream : other));
        TRUE(got[0] == round && got[1] == -round);
        EXPECT(aclrtFree(c.in), BAD, "still in use");
        OK(aclrtSynchronizeEvent(done) || aclrtEventElapsedTime(&ms, start, done));
    }
    TRUE(ms > 0);

    Call kept;  // a model keeps the addresses that it captured, and outlives the executor
    OK(kept.plan() || aclSetAclOpExecutorRepeatable(kept.executor));
    begin();
    OK(kept.launch());
    model = end();
    OK(aclSetTensorAddr(kept.executor, 0, kept.self, upload(nullptr, 24)) || aclDestroyAclOpExecutor(kept.executor));
    OK(aclmdlRIExecuteAsync(model, stream) || aclmdlRIExecuteAsync(model, stream) || aclmdlRIDestroy(model));
    TRUE(kept.gave(1, -4));
    EXPECT(aclmdlRIExecuteAsync(model, stream), BAD, "destroyed");
    EXPECT(aclmdlRIDestroy(model), BAD, "destroyed");
}

static void forks() {
    Call c;
    void *staged = fresh(24);
    for (bool is_ordered : {false, true}) {
        OK(aclrtMemcpyAsync(staged, 24, host, 24, UP, other));
        aclrtEvent outside = recorded(other);
        begin();
        OK(aclrtStreamWaitEvent(stream, outside) || aclrtStreamWaitEvent(other, recorded(stream)));
        OK(aclrtMemcpyAsync(c.in, 24, staged, 24, ACROSS, other));
        aclrtEvent copied = recorded(other);
        if (is_ordered) OK(aclrtStreamWaitEvent(stream, copied));
        OK(c.plan() || c.launch() || aclrtStreamWaitEvent(stream, copied) || aclrtDestroyEvent(copied));
        aclmdlRI model = end();
        EXPECT(aclmdlRIExecuteAsync(model, stream), is_ordered ? 0 : BAD, "no event orders the two");
        TRUE(is_ordered ? c.gave(1, 5) : c.gave(0, 0));
    }
}

static void capture_misuse() {
    aclmdlRI model = nullptr;
    aclrtEventRecordedStatus status;
    void *data = fresh(8);
    EXPECT(aclmdlRICaptureEnd(stream, &model), BAD, "not being captured");
    EXPECT(aclmdlRICaptureBegin(stream, (aclmdlRICaptureMode)3), BAD, "mode is 3");
    begin();
    aclmdlRI empty = end();
    begin(ACL_MODEL_RI_CAPTURE_MODE_THREAD_LOCAL);
    aclrtEvent event = recorded(stream);
    EXPECT(aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_RELAXED), BAD, "already being captured");
    EXPECT(aclrtSynchronizeStream(stream), BAD, "being captured");
    EXPECT(aclrtSynchronizeDevice(), BAD, "being captured");
    EXPECT(aclrtDestroyStream(stream), BAD, "being captured");
    EXPECT(aclmdlRIExecuteAsync(empty, stream), BAD, "being captured");
    EXPECT(aclrtSynchronizeEvent(event), BAD, "recorded in a capture");
    EXPECT(aclrtQueryEventStatus(event, &status), BAD, "recorded in a capture");
    EXPECT(aclmdlRICaptureEnd(stream, nullptr), BAD, "null pointer");
    EXPECT(aclrtMemsetAsync(data, 16, 0, 16, stream), BAD, "past its allocation");
    std::thread([] { OK(aclrtSetDevice(0) || aclrtSynchronizeDevice()); }).join();
    OK(aclrtSynchronizeStream(other) || aclmdlRICaptureBegin(other, ACL_MODEL_RI_CAPTURE_MODE_RELAXED));
    EXPECT(aclrtStreamWaitEvent(other, event), BAD, "part of another");
    OK(aclmdlRICaptureEnd(other, &empty) || aclrtStreamWaitEvent(other, event) || aclrtMemsetAsync(data, 8, 0, 8, other));
    EXPECT(aclmdlRICaptureEnd(other, &model), BAD, "the stream that began it");
    EXPECT(aclmdlRICaptureEnd(stream, &model), BAD, "has not waited for");
    TRUE(!model);
    OK(aclrtSynchronizeDevice() || aclrtSynchronizeEvent(event) || aclmdlRIExecuteAsync(empty, stream));
}

static void replay_hazards() {
    Call c;
    void *pinned;
    OK(aclrtMallocHost(&pinned, 8) || aclrtMemsetAsync(c.room, 8, 0, 8, other));
    begin();
    OK(aclrtMemsetAsync(c.out, 8, 1, 8, stream) || c.plan() || c.launch());
    aclmdlRI model = end();
    begin();
    OK(aclrtMemcpyAsync(pinned, 8, c.out, 8, DOWN, stream));
    aclmdlRI reader = end();
    EXPECT(aclmdlRIExecuteAsync(model, stream), BAD, "workspace is still in use");
    TRUE(c.gave(0, 0));
    OK(aclmdlRIExecuteAsync(model, stream));
    EXPECT(aclmdlRIExecuteAsync(model, other), BAD, "still in use");
    EXPECT(aclmdlRIExecuteAsync(reader, other), BAD, "still in use");
    TRUE(c.gave(1, 5));
    OK(aclrtFree(c.room) || aclrtFreeHost(pinned));
    EXPECT(aclmdlRIExecuteAsync(model, stream), BAD, "workspace was already freed");
    EXPECT(aclmdlRIExecuteAsync(reader, stream), BAD, "dst was already freed");
    TRUE(c.gave(1, 5));
}

static void additions() {
    Call c;
    OK(aclnnInit(nullptr) || aclrtCreateStreamWithConfig(&stream, 1, ACL_STREAM_FAST_LAUNCH | ACL_STREAM_FAST_SYNC));
    EXPECT(aclnnInit("/no/such/file"), INVALID, "not a file");
    EXPECT(aclrtCreateStreamWithConfig(&other, 0, 64), BAD, "flags is 0x40");
    for (aclFormat format : {ACL_FORMAT_FRACTAL_Z, ACL_FORMAT_NC1HWC0_C04, ACL_FORMAT_NDC1HWC0, ACL_FRACTAL_Z_3D}) {
        c.self = tensor(c.in, {2, 3}, ACL_FLOAT, {}, 0, format);
        EXPECT(c.plan(), INVALID, "has format");
    }
    for (aclDataType type : {ACL_STRING, ACL_COMPLEX32, ACL_COMPLEX64, ACL_COMPLEX128, ACL_INT4, ACL_UINT1}) {
        c.self = tensor(c.in, {2, 3}, type);
        EXPECT(c.plan(), INVALID, "data type ACL_");
    }
    c.self = tensor(c.in, {2, 3}, ACL_FLOAT, {}, 0, ACL_FORMAT_NC);
    OK(c.plan() || c.launch());
    aclrtEvent event = recorded(stream);
    auto status = ACL_EVENT_RECORDED_STATUS_NOT_READY;
    while (status != ACL_EVENT_RECORDED_STATUS_COMPLETE) OK(aclrtQueryEventStatus(event, &status));
    OK(aclrtFree(c.in));

    size_t before, after, total;
    int32_t has_peer = -1;
    OK(aclrtGetMemInfo(ACL_HBM_MEM, &before, &total) || !fresh(4096) || aclrtGetMemInfo(ACL_HBM_MEM, &after, &total));
    TRUE(before <= total && before - after == 4096);
    EXPECT(aclrtGetMemInfo(ACL_HBM_MEM, nullptr, &total), BAD, "free is a null pointer");
    OK(aclrtDeviceCanAccessPeer(&has_peer, 0, 0) || has_peer);
    EXPECT(aclrtDeviceCanAccessPeer(&has_peer, 1, 0), 107001, "no device 1");
    EXPECT(aclrtDeviceEnablePeerAccess(1, 0), 107001, "not a peer");
    TRUE(aclDataTypeSize(ACL_BF16) == 2 && aclDataTypeSize(ACL_INT64) == 8 && aclDataTypeSize(ACL_COMPLEX128) == 16);
    TRUE(aclDataTypeSize(ACL_STRING) == 0 && aclDataTypeSize(ACL_DT_UNDEFINED) == 0);

    int64_t number = 1;
    bool flag = true;
    aclScalar *scalar = aclCreateScalar(&number, ACL_INT64);
    aclIntArray *numbers = aclCreateIntArray(&number, 1);
    aclTensor *members[] = {c.self, nullptr};
    aclScalarList *scalars = aclCreateScalarList(&scalar, 1);
    aclTensorList *tensors = aclCreateTensorList(members, 2);
    aclFloatArray *floats = aclCreateFloatArray(nullptr, 0);
    aclBoolArray *flags = aclCreateBoolArray(&flag, 1);
    TRUE(scalar && numbers && scalars && tensors && floats && flags);
    TRUE(!aclCreateScalar(c.out, ACL_FLOAT) && !aclCreateScalar(&number, ACL_DT_UNDEFINED));
    TRUE(!aclCreateIntArray(nullptr, 1) && !aclCreateScalarList((aclScalar **)members, 1));
    EXPECT(aclDestroyFloatArray((aclFloatArray *)numbers), INVALID, "not an aclFloatArray");
    OK(aclDestroyIntArray(numbers) || aclDestroyFloatArray(floats) || aclDestroyBoolArray(flags));
    OK(aclDestroyScalarList(scalars) || aclDestroyTensorList(tensors) || aclDestroyScalar(aclCreateScalar(&flag, ACL_BOOL)));
    EXPECT(aclDestroyIntArray(numbers), INVALID, "already destroyed");
    EXPECT(aclDestroyTensorList(tensors), INVALID, "already destroyed");

    void *library = dlopen("libopapi.so", RTLD_LAZY);
    OK(((int (*)(void *, bool))dlsym(library, "InitHugeMemThreadLocal"))(nullptr, false));
    for (auto name : {"ReleaseHugeMem", "UnInitHugeMemThreadLocal"}) ((void (*)(void *, bool))dlsym(library, name))(nullptr, false);
    OK(aclnnFinalize());
}

static void written() {  // padding between rows may be copied about on the device, as long as nothing reads it
    Call c;
    char *padded = (char *)fresh(32), *moved = (char *)fresh(32);
    for (int row : {0, 1}) OK(aclrtMemcpy(padded + 16 * row, 12, host + 3 * row, 12, UP));
    OK(aclrtMemcpy(moved, 32, padded, 32, ACROSS));
    c.self = tensor(moved, {2, 3}, ACL_FLOAT, {4, 1});
    c.values = tensor(c.out = fresh(8), {2});
    OK(c.plan() || c.launch());
    TRUE(c.gave(1, 5));
}

static void unwritten() {
    Call c;
    char bytes[24];
    void *data = fresh(24);
    OK(aclrtMemset(data, 24, 0, 23) || aclrtMemcpy(c.in, 24, data, 24, ACROSS));
    for (int round = 0; round < 3; round++) {
        OK(c.plan());
        OK(aclnnNanMedianDim(c.room, c.size, c.executor, stream));  // unwritten
        OK(aclrtMemcpy(bytes, 24, data, 24, DOWN));  // unwritten
    }
    begin();
    OK(aclrtMemsetAsync(data, 24, 0, 24, stream));
    end();
    begin();
    OK(aclrtMemcpyAsync(bytes, 24, data, 24, DOWN, stream));  // unwritten
    aclmdlRI model = end();
    OK(aclmdlRIExecuteAsync(model, stream));
    OK(aclmdlRIExecuteAsync(model, stream));
}

static void no_init() {
    OK(aclFinalize());
    OK(aclrtSetDevice(0));  // no_init
    OK(aclrtFree(fresh(8)) || aclInit(nullptr) || aclFinalize());
}

static void list_members() {
    aclTensor *members[] = {tensor(nullptr, {1}), tensor(nullptr, {1})};
    aclTensorList *first = aclCreateTensorList(members, 1), *second = aclCreateTensorList(members + 1, 1);
    OK(aclDestroyTensorList(first) || aclDestroyTensor(members[1]));
    OK(aclDestroyTensor(members[0]));  // list_members
    OK(aclDestroyTensorList(second));  // list_members
}

int main(int, char **argv) {
    run_case(argv[1], {{"replays", replays}, {"forks", forks}, {"capture_misuse", capture_misuse},
                       {"replay_hazards", replay_hazards}, {"additions", additions}, {"written", written},
                       {"unwritten", unwritten}, {"no_init", no_init}, {"list_members", list_members}});
}
