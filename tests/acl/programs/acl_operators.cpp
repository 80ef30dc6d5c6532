// Calls each operator on strided views of 24 floats, and prints a line for each result.
#include "acl_call.h"
#include "aclnnop/aclnn_add.h"
#include "aclnnop/aclnn_argmax.h"
#include "aclnnop/aclnn_cast.h"
#include "aclnnop/aclnn_cat.h"
#include "aclnnop/aclnn_copy.h"
#include "aclnnop/aclnn_declared.h"
#include "aclnnop/aclnn_mean.h"
#include "aclnnop/aclnn_reduce_sum.h"

static uint64_t size;
static aclOpExecutor *executor;

static void *out() {
    static void *room = upload(nullptr, 256);
    return room;
}

#define RUN(name, ...) \
    OK(aclnn##name##GetWorkspaceSize(__VA_ARGS__, &size, &executor) || aclnn##name(upload(nullptr, size), size, executor, stream))

template <typename T>
static void show(const char *name, size_t count) {
    std::vector<T> values(count);
    OK(aclrtSynchronizeStream(stream));
    download(values.data(), out(), count * sizeof(T));
    printf("%s", name);
    for (T value : values) printf(" %.17g", double(value));
    puts("");
}

static void built_in() {
    float values[24];
    for (int i = 0; i < 24; i++) values[i] = i * 7 % 24 * 0.75f - 8;
    void *data = upload(values, sizeof values);
    aclTensor *x = tensor(data, {4, 3, 2}, ACL_FLOAT, {1, 4, 12}), *column = tensor(data, {3, 1}, ACL_FLOAT, {5, 1}, 2);
    int64_t outer[] = {-1, 0};
    int8_t minus_two = -2;
    uint16_t half = 0x3800;  // 0.5 as float16
    aclIntArray *dims = aclCreateIntArray(outer, 2), *all = aclCreateIntArray(nullptr, 0);
    aclScalar *whole = aclCreateScalar(&minus_two, ACL_INT8), *fraction = aclCreateScalar(&half, ACL_FLOAT16);
    outer[0] = minus_two = half = 0;  // the descriptors have their own copies

    RUN(ReduceSum, x, dims, true, ACL_DOUBLE, tensor(out(), {1, 3, 1}, ACL_DOUBLE));
    show<double>("sum", 3);
    RUN(Mean, x, all, false, ACL_FLOAT, tensor(out(), {}));
    show<float>("mean", 1);
    RUN(ArgMax, x, -2, false, tensor(out(), {4, 2}, ACL_INT32, {1, 4}));
    show<int32_t>("argmax", 8);
    RUN(Cast, x, ACL_INT16, tensor(out(), {4, 3, 2}, ACL_INT16));
    show<int16_t>("cast", 24);
    aclTensor *y = tensor(out(), {4, 3, 2});
    RUN(Add, x, column, whole, y);
    show<float>("add", 24);
    RUN(InplaceCopy, y, column);
    RUN(InplaceAdd, y, x, fraction);
    show<float>("copy_and_add", 24);
    aclTensor *parts[] = {column, tensor(data, {3, 2})};
    RUN(Cat, aclCreateTensorList(parts, 2), 1, tensor(out(), {3, 3}));
    show<float>("cat", 9);
}

static void echo() {
    int64_t numbers[] = {-3, 1LL << 40};
    float real = 0.25f;
    bool flags[] = {true, false};
    double scalar = 0.1;
    RUN(Echo, aclCreateIntArray(numbers, 2), aclCreateFloatArray(&real, 1), aclCreateBoolArray(flags, 2),
        aclCreateScalar(&scalar, ACL_DOUBLE), ACL_BF16, true, -5, -70000, -(1LL << 35), 1.5f, 1e-300, "mean", nullptr,
        tensor(out(), {15}, ACL_DOUBLE));
    show<double>("echo", 15);
}

static void broken() { RUN(Broken, tensor(out(), {1})); }

static void exit_while_busy() {
    RUN(Dawdle, tensor(out(), {1}));
    atexit([] { fputs("exiting\n", stderr); });
}

int main(int, char **argv) {
    run_case(argv[1], {{"built_in", built_in}, {"echo", echo}, {"broken", broken}, {"exit_while_busy", exit_while_busy}});
}
