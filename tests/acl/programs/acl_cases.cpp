// Runs the case that its argument names, and prints "passed".
#include <unistd.h>

#include <csignal>
#include <thread>

#include "acl_call.h"

template <typename Change>
static void refused(Change change, int status, const char *words) {
    Call call;
    change(call);
    EXPECT(call.plan(), status, words);
    TRUE(!call.executor && call.gave(0, 0));
}

static void phase_one() {
    refused([](Call &c) { c.self = nullptr; }, NULL_POINTER, "self is a null pointer");
    refused([](Call &c) { c.indices = nullptr; }, NULL_POINTER, "indicesOut is a null pointer");
    refused([](Call &c) { aclDestroyTensor(c.values); }, INVALID, "valuesOut was already destroyed");
    refused([](Call &c) { c.self = (aclTensor *)stream; }, INVALID, "not an aclTensor");
    refused([](Call &c) { c.self = tensor(c.in, {6}); }, INVALID, "dim is 1");
    refused([](Call &c) { c.self = tensor(c.in, Shape(9, 1)); }, INVALID, "9 dimensions");
    refused([](Call &c) { c.self = tensor(c.in, {2, 3}, ACL_DT_UNDEFINED); }, INVALID, "data type");
    refused([](Call &c) { c.values = tensor(c.out, {2}, ACL_INT32); }, INVALID, "must be float32");
    refused([](Call &c) { c.values = tensor(c.out, {2, 1}); }, INVALID, "valuesOut has shape");
    refused([](Call &c) { c.values = tensor(c.out, {2}, ACL_FLOAT, {0}); }, INVALID, "one address");
    refused([](Call &c) { c.values = tensor(c.where, {2}); }, INVALID, "overlap");
    refused([](Call &c) { c.self = tensor(c.in, {2, 4}); }, INVALID, "past its allocation");
    refused([](Call &c) { c.self = tensor(c.in, {2, 3}, ACL_FLOAT, {}, 1); }, INVALID, "past its allocation");
    refused([](Call &c) { c.self = tensor(c.in, {2, 3}, ACL_FLOAT, {-3, 1}); }, INVALID, "past its allocation");
    refused([](Call &c) { c.self = tensor(c.in, {2, 3}, ACL_FLOAT, {INT64_MAX, 1}); }, INVALID, "past its allocation");
    refused([](Call &c) { c.self = tensor(c.in, {2, 3}, ACL_FLOAT, {}, 0, ACL_FORMAT_FRACTAL_NZ); }, INVALID, "format");
    refused([](Call &c) { c.self = tensor(host, {2, 3}); }, INVALID, "host memory");
    refused([](Call &c) { aclrtFree(c.in); }, INVALID, "already freed");
    Call c;
    EXPECT(aclnnNanMedianDimGetWorkspaceSize(c.self, 1, 0, c.values, c.indices, nullptr, &c.executor), NULL_POINTER, "workspaceSize");
    EXPECT(aclnnNanMedianDimGetWorkspaceSize(c.self, 1, 0, c.values, c.indices, &c.size, nullptr), NULL_POINTER, "executor");
    TRUE(!tensor(c.in, {-1}) && !aclCreateTensor(nullptr, 2, ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND, nullptr, 0, c.in));
    OK(aclDestroyTensor(c.self));
    EXPECT(aclDestroyTensor(c.self), INVALID, "already destroyed");
}

static void phase_two() {
    Call c, freed, empty;
    OK(c.plan());
    EXPECT(aclnnNanMedianDim(nullptr, c.size, c.executor, stream), NULL_POINTER, "workspace");
    EXPECT(aclnnNanMedianDim(c.room, c.size, nullptr, stream), NULL_POINTER, "executor");
    EXPECT(aclnnNanMedianDim(c.room, c.size - 1, c.executor, stream), INVALID, "too small");
    EXPECT(aclnnNanMedianDim(upload(nullptr, 8), c.size, c.executor, stream), INVALID, "past its allocation");
    EXPECT(aclnnNanMedianDim(host, c.size, c.executor, stream), INVALID, "host memory");
    EXPECT(aclnnMedianDim(c.room, c.size, c.executor, stream), INVALID, "only aclnnNanMedianDim");
    EXPECT(c.launch(host), INVALID, "not an aclrtStream");
    TRUE(c.gave(0, 0));
    OK(c.launch());
    for (aclTensor *done : {c.self, c.values, c.indices}) OK(aclDestroyTensor(done));
    EXPECT(c.launch(), INVALID, "consumed");
    TRUE(c.gave(1, 5));
    OK(freed.plan());
    OK(aclrtFree(freed.in));
    EXPECT(freed.launch(), INVALID, "already freed");
    empty.self = tensor(nullptr, {0, 3}), empty.values = tensor(nullptr, {0}), empty.indices = tensor(nullptr, {0}, ACL_INT64);
    OK(empty.plan());
    TRUE(empty.size == 0);
    OK(aclnnNanMedianDim(nullptr, 0, empty.executor, stream));
}

static void repeatable() {
    Call c;
    float second[6] = {9, 8, 7, 1e-42f, 2e-42f, 0};
    c.self = tensor(nullptr, {2, 3});
    OK(c.plan());
    EXPECT(c.launch(), NULL_POINTER, "self's data");
    EXPECT(aclSetTensorAddr(c.executor, 0, c.self, c.in), INVALID, "not repeatable");
    OK(aclSetAclOpExecutorRepeatable(c.executor));
    EXPECT(aclSetTensorAddr(c.executor, 3, c.self, c.in), INVALID, "index is 3");
    EXPECT(aclSetTensorAddr(c.executor, 1, c.self, c.in), INVALID, "not the executor's valuesOut");
    EXPECT(aclSetTensorAddr(c.executor, 0, c.self, c.out), INVALID, "past its allocation");
    OK(aclSetTensorAddr(c.executor, 0, c.self, c.in));
    OK(c.launch());
    void *first_out = c.out;
    OK(AclSetTensorAddr(c.executor, 0, c.self, upload(second, 24)));
    OK(AclSetTensorAddr(c.executor, 1, c.values, c.out = upload(nullptr, 8)));
    OK(c.launch());
    OK(aclDestroyAclOpExecutor(c.executor));
    TRUE(c.gave(8, 1e-42f));
    c.out = first_out;
    TRUE(c.gave(1, 5));
    EXPECT(aclDestroyAclOpExecutor(c.executor), INVALID, "destroyed");
    int64_t *dims;
    uint64_t rank;
    OK(aclGetViewShape(c.self, &dims, &rank));
    TRUE(Shape(dims, dims + rank) == Shape({2, 3}));
    delete[] dims;
}

static void memory() {
    void *data = upload(host, 24), *pinned, *none = nullptr;
    char bytes[32] = {};
    EXPECT(aclrtMemcpy(bytes, 8, data, 24, DOWN), BAD, "capacity");
    EXPECT(aclrtMemcpy(bytes, 32, data, 32, DOWN), BAD, "past its allocation");
    EXPECT(aclrtMemcpy(bytes, 32, host, 24, DOWN), BAD, "host memory");
    EXPECT(aclrtMemcpy(data, 24, data, 24, UP), BAD, "device memory");
    EXPECT(aclrtMemcpy(data, 24, nullptr, 24, UP), BAD, "null pointer");
    EXPECT(aclrtMemcpy(data, 24, (void *)64, 24, UP), BAD, "has no 24 bytes");
    EXPECT(aclrtMemcpy(data, 24, (char *)data + 4, 8, ACROSS), BAD, "overlap");
    EXPECT(aclrtMemset(data, 4, 0, 8), BAD, "capacity");
    TRUE(!bytes[3]);
    OK(aclrtMemset((char *)data + 1, 23, 7, 2));
    OK(aclrtMallocHost(&pinned, 4));
    EXPECT(aclrtMemcpy(pinned, 24, data, 24, DOWN), BAD, "past its allocation");
    download(pinned, data, 4);
    OK(aclrtMemcpy(bytes, 32, pinned, 4, ACL_MEMCPY_HOST_TO_HOST));
    TRUE(!memcmp(bytes, "\0\7\7\x40", 4));
    EXPECT(aclrtMalloc(&none, 0, POLICY), BAD, "size is 0");
    EXPECT(aclrtMalloc(&none, SIZE_MAX, POLICY), 207001, "out of memory");
    EXPECT(aclrtMalloc(&none, size_t(1) << 47, POLICY), 207001, "out of memory");
    EXPECT(aclrtMalloc(nullptr, 8, POLICY), BAD, "null pointer");
    EXPECT(aclrtFree((char *)data + 4), BAD, "must be the start");
    EXPECT(aclrtFree(pinned), BAD, "host memory");
    OK(aclrtFree(data));
    TRUE(upload(host, 24) != data && !none);
    EXPECT(aclrtFree(data), BAD, "double free");
    OK(aclrtFreeHost(pinned));
    EXPECT(aclrtFreeHost(pinned), BAD, "double free");
    EXPECT(aclrtMemset(pinned, 4, 0, 4), BAD, "already freed");
    EXPECT(aclrtFreeHost(upload(host, 24)), BAD, "device memory");
}

static void synchronisation() {
    Call c;
    float got[6] = {}, ms = -1;
    void *pinned;
    aclrtEvent before, after;
    OK(aclrtMallocHost(&pinned, 8));
    OK(aclrtCreateEvent(&before));
    OK(aclrtCreateEvent(&after));
    EXPECT(aclrtEventElapsedTime(&ms, before, after), BAD, "not been recorded");
    OK(c.plan());
    OK(aclrtRecordEvent(before, stream));
    OK(c.launch());
    OK(aclrtRecordEvent(after, stream));
    usleep(200000);  // the work has long ended, which must make no difference
    OK(aclrtSynchronizeEvent(before));
    OK(aclrtSynchronizeStream(other));
    for (void *used : {c.in, c.out, c.where, c.room}) EXPECT(aclrtFree(used), BAD, "still in use");
    EXPECT(aclrtMemcpy(got, 8, c.out, 8, DOWN), BAD, "aclnnNanMedianDim writes it as valuesOut");
    EXPECT(aclrtMemcpy(c.in, 24, got, 24, UP), BAD, "reads it as self");
    EXPECT(aclrtMemset(c.in, 24, 0, 24), BAD, "still in use");
    EXPECT(aclrtMemcpyAsync(pinned, 8, c.out, 8, DOWN, other), BAD, "still in use");
    EXPECT(aclrtEventElapsedTime(&ms, before, after), BAD, "nothing has waited");
    TRUE(got[0] == 0);
    download(got, c.in, 24);                                 // both only read it
    OK(aclrtMemset((char *)c.room + c.size, 8, 0, 8));       // beyond what the launch uses
    OK(aclrtStreamWaitEvent(other, after));
    OK(aclrtMemcpyAsync(pinned, 8, c.out, 8, DOWN, other));
    EXPECT(aclrtFreeHost(pinned), BAD, "still in use");
    OK(aclrtSynchronizeStream(other));  // and so, through the event, the launch
    TRUE(((float *)pinned)[1] == 5);
    OK(aclrtFree(c.in));
    OK(aclrtEventElapsedTime(&ms, before, after));
    TRUE(ms > 0);
    OK(aclrtDestroyEvent(after));
    EXPECT(aclrtSynchronizeEvent(after), BAD, "destroyed");
}

static void order() {
    void *a = upload(nullptr, 1 << 22), *b = upload(nullptr, 1 << 22);
    aclrtEvent event;
    OK(aclrtCreateEvent(&event));
    for (char round = 1; round < 60; round++) {
        char sent = round, last = 0;
        OK(aclrtMemsetAsync(a, 1 << 22, round, 1 << 22, stream));
        OK(aclrtMemcpyAsync(a, 1, &sent, 1, UP, stream));
        sent = -1;  // pageable memory may be reused at once
        OK(aclrtRecordEvent(event, stream));
        OK(aclrtStreamWaitEvent(other, event));
        OK(aclrtMemcpyAsync(b, 1 << 22, a, 1 << 22, ACROSS, other));
        OK(aclrtMemcpyAsync(&last, 1, (char *)b + (round % 2 ? 0 : (1 << 22) - 1), 1, DOWN, other));
        OK(aclrtRecordEvent(event, other));
        OK(aclrtStreamWaitEvent(stream, event));
        TRUE(last == round);
    }
    OK(aclrtMemsetAsync(a, 1 << 22, 0, 1 << 22, stream));  // still in flight at exit
}

static void contexts() {
    aclrtContext first, own;
    int32_t device = -1;
    uint32_t count = 0;
    void *data;
    EXPECT(aclInit(nullptr), 100002, "already");
    EXPECT(aclrtSetDevice(1), 107001, "no device 1");
    OK(aclrtGetCurrentContext(&first));
    std::vector<std::thread> threads;
    for (int i = 0; i < 4; i++)
        threads.emplace_back([=] {
            void *none;
            TRUE(!*aclGetRecentErrMsg());
            EXPECT(aclrtMalloc(&none, 8, POLICY), 107002, "no context");
            OK(aclrtSetCurrentContext(first));
            for (int n = 0; n < 20; n++) {
                Call c;
                OK(c.plan());
                OK(c.launch(n % 2 ? stream : nullptr));
                TRUE(c.gave(1, 5));
            }
        });
    for (auto &thread : threads) thread.join();
    OK(aclrtCreateContext(&own, 0));
    OK(aclrtDestroyContext(own));
    EXPECT(aclrtSetCurrentContext(own), BAD, "destroyed");
    OK(aclrtGetDevice(&device));
    OK(aclrtGetDeviceCount(&count));
    TRUE(device == 0 && count == 1);
    OK(aclrtDestroyStream(stream));
    EXPECT(aclrtSynchronizeStream(stream), BAD, "destroyed");
    OK(aclrtResetDevice(0));
    EXPECT(aclrtCreateStream(&stream), 107002, "no context");
    OK(aclFinalize());
    EXPECT(aclrtMalloc(&data, 8, POLICY), 100001, "aclInit");
    EXPECT(aclInit("/no/such/acl.json"), BAD, "not a file");
    OK(aclInit(""));
}

static void large() {
    Call c;
    c.self = tensor(c.where, {2, 75000001}, ACL_INT64, {0, 0});
    c.values = tensor(c.in, {2}, ACL_INT64);
    OK(c.plan());
}

int main(int, char **argv) {
    std::map<std::string, void (*)()> cases = {
        {"phase_one", phase_one}, {"phase_two", phase_two}, {"repeatable", repeatable}, {"memory", memory},
        {"synchronisation", synchronisation}, {"order", order}, {"contexts", contexts}, {"large", large},
        {"interrupt", [] { raise(SIGINT); }},
        {"crash", [] { *(volatile char *)(uintptr_t)getpid() = 1; }},
    };
    run_case(argv[1], cases);
}
