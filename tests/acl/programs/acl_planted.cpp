// Planted bugs, each with its sound twin. The arguments are "bug" or "sound", and then the names of the cases to run.
// The line that must be reported ends with words from its message. No call's status is looked at.
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <map>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

#include "acl/acl.h"
#include "aclnnop/aclnn_add.h"
#include "aclnnop/aclnn_cast.h"
#include "aclnnop/aclnn_median.h"
#include "aclnnop/aclnn_reduce_sum.h"

using Shape = std::vector<int64_t>;
const auto UP = ACL_MEMCPY_HOST_TO_DEVICE, DOWN = ACL_MEMCPY_DEVICE_TO_HOST, ACROSS = ACL_MEMCPY_DEVICE_TO_DEVICE;

static std::map<std::string, void (*)()> cases;
static bool bug;
static aclrtStream stream, other;
static aclrtEvent event;
static aclIntArray *rows;
static aclScalar *one;
static float host[8] = {1, 2, 3, 4, 5, 6, 7, 8};
static volatile float seen;

// Each case gets these anew: a written 2 x 4 input, room for its row sums, a workspace, and 8 pinned floats.
static float *x, *y, *room, *pinned;
static aclTensor *input, *sums;
static uint64_t size;
static aclOpExecutor *executor;

static float *device(size_t bytes) {
    void *data;
    aclrtMalloc(&data, bytes, ACL_MEM_MALLOC_HUGE_FIRST);
    return (float *)data;
}

static aclTensor *view(void *data, Shape shape, Shape strides, int64_t offset, Shape storage, aclDataType type = ACL_FLOAT) {
    return aclCreateTensor(shape.data(), shape.size(), type, strides.data(), offset, ACL_FORMAT_ND, storage.data(), storage.size(), data);
}

static aclTensor *row(void *data, int64_t length, aclDataType type = ACL_FLOAT) { return view(data, {length}, {1}, 0, {length}, type); }

#define CASE(name) static void name(); static bool has_##name = cases.emplace(#name, name).second; static void name()
#define PLAN(name, ...) aclnn##name##GetWorkspaceSize(__VA_ARGS__, &size, &executor)
#define RUN(name, on, ...) (PLAN(name, __VA_ARGS__), aclnn##name(room, size, executor, on))
#define PLAN_SUM() PLAN(ReduceSum, input, rows, false, ACL_FLOAT, sums)
#define SUM(on) RUN(ReduceSum, on, input, rows, false, ACL_FLOAT, sums)
#define WAIT aclrtSynchronizeStream

// Queued work and the host

CASE(download_before_the_wait) {
    SUM(stream);
    if (!bug) WAIT(stream);
    for (int n = 0; n < 3; n++) aclrtMemcpy(host, 8, y, 8, DOWN);  // still in use
}

CASE(wait_for_the_wrong_stream) {
    SUM(stream);
    WAIT(bug ? other : stream);
    aclrtMemset(x, 32, 0, 32);  // still in use
}

CASE(event_recorded_too_early) {
    if (bug) aclrtRecordEvent(event, stream);
    SUM(stream);
    if (!bug) aclrtRecordEvent(event, stream);
    aclrtSynchronizeEvent(event);
    aclrtMemcpy(host, 8, y, 8, DOWN);  // still in use
}

CASE(sleep_for_a_wait) {
    SUM(stream);
    if (bug) usleep(50000); else aclrtSynchronizeDevice();
    aclrtFree(room);  // still in use
}

CASE(time_before_the_wait) {
    aclrtRecordEvent(event, stream);
    if (!bug) WAIT(stream);
    aclrtEventElapsedTime(host, event, event);  // nothing has waited
}

// Streams

CASE(consumer_does_not_wait) {
    SUM(stream);
    aclrtRecordEvent(event, stream);
    if (!bug) aclrtStreamWaitEvent(other, event);
    aclrtMemcpyAsync(pinned, 8, y, 8, DOWN, other);  // still in use
}

CASE(streams_share_a_workspace) {
    SUM(stream);
    sums = row(y = device(8), 2);
    if (!bug) room = device(512);
    SUM(other);  // workspace is still in use
    WAIT(other);
    aclrtMemcpy(host, 8, y, 8, DOWN);
}

CASE(update_while_another_stream_reads) {
    SUM(stream);
    room = device(512);
    RUN(InplaceAdd, bug ? other : stream, input, input, one);  // selfRef is still in use
}

CASE(replay_after_a_free) {
    aclmdlRI model;
    aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL);
    SUM(stream);
    aclmdlRICaptureEnd(stream, &model);
    if (bug) aclrtFree(room);
    aclmdlRIExecuteAsync(model, stream);  // already freed
}

// Pinned memory

CASE(pinned_refilled) {
    for (int n = 0; n < 4; n++) {
        float *slot = pinned + (bug ? 0 : n);
        *slot = n;  // writes pinned memory
        aclrtMemcpyAsync(x + n, 4, slot, 4, UP, stream);
    }
}

CASE(pinned_refilled_by_memcpy) {
    aclrtMemcpyAsync(x, 16, pinned, 16, UP, stream);
    memcpy((char *)pinned + (bug ? 15 : 16), host, 8);  // writes pinned memory
}

CASE(pinned_refilled_by_a_template) {
    aclrtMemcpyAsync(x, 32, pinned, 32, UP, stream);
    if (!bug) WAIT(stream);
    std::fill(pinned, pinned + 8, 0.0f);  // writes pinned memory
}

CASE(pinned_refilled_from_a_file) {
    FILE *file = fopen("/dev/zero", "rb");
    aclrtMemcpyAsync(x, 32, pinned, 32, UP, stream);
    if (!bug) WAIT(stream);
    seen = fread(pinned, 4, 8, file);  // writes pinned memory
    fclose(file);
}

CASE(pinned_refilled_by_another_thread) {
    aclrtMemcpyAsync(x, 16, pinned, 16, UP, stream);
    std::thread([] { pinned[bug ? 3 : 4] = 1; }).join();  // writes pinned memory
}

CASE(pinned_refilled_during_a_replay) {
    aclmdlRI model;
    aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL);
    aclrtMemcpyAsync(x, 32, pinned, 32, UP, stream);
    aclmdlRICaptureEnd(stream, &model);
    for (int n = 0; n < 2; n++) {
        pinned[0] = n;  // writes pinned memory
        aclmdlRIExecuteAsync(model, stream);
        if (!bug) WAIT(stream);
    }
}

CASE(pinned_still_used_by_a_second_copy) {
    aclrtMemcpyAsync(x, 32, pinned, 32, UP, stream);
    aclrtMemcpyAsync(y, 8, pinned, 8, UP, other);
    seen = pinned[0];
    WAIT(stream);
    pinned[bug ? 1 : 2] = 0;  // writes pinned memory
}

CASE(pinned_read_before_the_wait) {
    aclrtMemcpyAsync(pinned, 32, x, 32, DOWN, stream);
    if (!bug) WAIT(stream);
    seen = std::accumulate(pinned, pinned + 8, 0.0f);  // reads pinned memory
}

CASE(pinned_copied_into_a_vector) {
    aclrtMemcpyAsync(pinned, 32, x, 32, DOWN, stream);
    aclrtRecordEvent(event, stream);
    if (bug) aclrtStreamWaitEvent(other, event); else aclrtSynchronizeEvent(event);
    seen = std::vector<float>(pinned, pinned + 8).at(bug);  // reads pinned memory
}

CASE(pinned_polled_as_a_flag) {
    aclrtMemsetAsync(pinned, 4, 1, 4, stream);
    if (!bug) WAIT(stream);
    seen = ((std::atomic<int> *)pinned)->load();  // reads pinned memory
}

CASE(pinned_made_into_a_scalar) {
    aclrtMemcpyAsync(pinned, 4, x, 4, DOWN, stream);
    if (!bug) WAIT(stream);
    aclCreateScalar(pinned, ACL_FLOAT);  // still in use
}

CASE(pinned_freed_before_the_wait) {
    aclrtMemcpyAsync(x, 32, pinned, 32, UP, stream);
    if (!bug) WAIT(stream);
    aclrtFreeHost(pinned);  // still in use
}

CASE(pinned_read_after_its_free) {
    if (bug) aclrtFreeHost(pinned);
    seen = pinned[0];  // already freed
}

CASE(pinned_overrun) {
    pinned[bug ? 8 : 7] = 0;  // past the end
}

// Unwritten memory and workspaces

CASE(upload_counts_elements) {
    input = view(x = device(32), {2, 4}, {4, 1}, 0, {2, 4});
    aclrtMemcpy(x, 32, host, bug ? 8 : 32, UP);
    SUM(stream);  // nothing has written
}

CASE(accumulator_not_cleared) {
    if (!bug) aclrtMemsetAsync(y, 8, 0, 8, stream);
    RUN(InplaceAdd, stream, sums, row(x, 2), one);  // nothing has written
}

CASE(launch_forgotten) {
    PLAN_SUM();
    if (!bug) aclnnReduceSum(room, size, executor, stream);
    WAIT(stream);
    aclrtMemcpy(host, 8, y, 8, DOWN);  // nothing has written
}

CASE(workspace_on_live_data) {
    aclrtMemset(room, 1024, 0, 1024);
    SUM(stream);
    RUN(InplaceAdd, stream, sums, row(x, 2), one);
    WAIT(stream);
    aclrtMemcpy(host, 4, room + (bug ? 127 : 128), 4, DOWN);  // as its workspace
}

CASE(workspace_copied_and_then_read) {
    aclrtMemset(room, 1024, 0, 1024);
    SUM(stream);
    if (!bug) aclrtMemsetAsync(room, 32, 0, 32, stream);
    aclrtMemcpyAsync(x, 32, room, 32, ACROSS, stream);
    SUM(stream);  // as its workspace
}

CASE(workspace_of_a_smaller_call) {
    PLAN(Cast, view(x, {200}, {0}, 0, {8}), ACL_FLOAT, row(device(800), 200));
    aclnnCast(room, bug ? 512 : size, executor, stream);  // too small
}

CASE(workspace_holds_the_output) {
    sums = row(room + (bug ? 0 : 128), 2);
    SUM(stream);  // workspace overlaps
}

// Views

CASE(strides_in_bytes) {
    aclrtMemset(x = device(4096), 4096, 0, 4096);
    input = view(x, {2, 4}, bug ? Shape{16, 4} : Shape{4, 1}, 0, {2, 4});
    SUM(stream);  // past its storage shape
}

CASE(offset_left_out_of_the_storage) {
    input = view(x, {2, 3}, {3, 1}, 2, {bug ? 6 : 8});
    SUM(stream);  // past its storage shape
}

CASE(reversed_from_before_the_storage) {
    input = bug ? view(x + 4, {2, 4}, {-4, 1}, 0, {8}) : view(x, {2, 4}, {-4, 1}, 4, {8});
    SUM(stream);  // past its storage shape
}

CASE(output_sized_for_a_narrower_type) {
    PLAN(Cast, row(x, 2), ACL_INT64, row(device(bug ? 8 : 16), 2, ACL_INT64));  // past its allocation
}

CASE(sum_shifted_in_place) {
    RUN(Add, stream, row(x, 4), row(x, 4), one, row(x + (bug ? 1 : 0), 4));  // not the same view
}

CASE(output_is_broadcast) {
    sums = view(y, {2}, {bug ? 0 : 1}, 0, {2});
    PLAN_SUM();  // one address
}

// Lifetimes and address spaces

CASE(input_freed_before_the_launch) {
    PLAN_SUM();
    if (bug) aclrtFree(x);
    aclnnReduceSum(room, size, executor, stream);  // already freed
}

CASE(double_free) {
    aclrtFree(x);
    aclrtFree(bug ? x : y);  // double free
}

CASE(executor_used_twice) {
    PLAN_SUM();
    if (!bug) aclSetAclOpExecutorRepeatable(executor);
    for (int n = 0; n < 3; n++) aclnnReduceSum(room, size, executor, stream);  // consumed
}

CASE(executor_of_another_operator) {
    PLAN_SUM();
    (bug ? aclnnMedian : aclnnReduceSum)(room, size, executor, stream);  // only aclnnReduceSum
}

CASE(descriptor_destroyed_too_early) {
    if (bug) aclDestroyTensor(input);
    PLAN_SUM();  // already destroyed
}

CASE(host_array_as_a_tensor) {
    input = view(bug ? host : x, {2, 4}, {4, 1}, 0, {8});
    SUM(stream);  // host memory
}

CASE(copy_in_the_wrong_direction) {
    aclrtMemcpy(host, 32, x, 32, bug ? UP : DOWN);  // must be device memory
}

CASE(host_reads_device_memory) {
    seen = (bug ? x : host)[1];  // read or wrote device memory
}

CASE(host_copies_device_memory) {
    memcpy(pinned, bug ? x : host, 32);  // read or wrote device memory
}

int main(int argc, char **argv) {
    int64_t last = -1;
    float unit = 1;
    bug = !strcmp(argv[1], "bug");
    aclInit(nullptr), aclrtSetDevice(0), aclrtCreateStream(&stream), aclrtCreateStream(&other), aclrtCreateEvent(&event);
    rows = aclCreateIntArray(&last, 1), one = aclCreateScalar(&unit, ACL_FLOAT);
    for (int i = 2; i < argc; i++) {
        x = device(32), y = device(8), room = device(1024);
        aclrtMemcpy(x, 32, host, 32, UP), aclrtMallocHost((void **)&pinned, 32), memset(pinned, 0, 32);
        input = view(x, {2, 4}, {4, 1}, 0, {2, 4}), sums = row(y, 2);
        cases.at(argv[i])();
        aclrtSynchronizeDevice();
    }
}
