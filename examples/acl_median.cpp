// The median reading of each sensor, skipping dropouts (NaN), and the moment it was taken.
//
//     tilefold run examples/acl_median.cpp
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "acl/acl.h"
#include "aclnnop/aclnn_median.h"

static void check(int status) {
    if (status == 0) return;
    std::fprintf(stderr, "status %d: %s\n", status, aclGetRecentErrMsg());
    std::exit(1);
}

// A contiguous tensor on the device.
template <typename T>
struct OnDevice {
    void *data = nullptr;
    aclTensor *tensor;
    size_t bytes;

    OnDevice(const std::vector<T> &values, std::vector<int64_t> shape, aclDataType type) {
        int64_t length = values.size();
        bytes = length * sizeof(T);
        check(aclrtMalloc(&data, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
        check(aclrtMemcpy(data, bytes, values.data(), bytes, ACL_MEMCPY_HOST_TO_DEVICE));
        tensor = aclCreateTensor(shape.data(), shape.size(), type, nullptr, 0, ACL_FORMAT_ND, &length, 1, data);
    }

    ~OnDevice() {
        check(aclDestroyTensor(tensor));
        check(aclrtFree(data));
    }

    std::vector<T> fetch() const {
        std::vector<T> values(bytes / sizeof(T));
        check(aclrtMemcpy(values.data(), bytes, data, bytes, ACL_MEMCPY_DEVICE_TO_HOST));
        return values;
    }
};

static bool medians_are_right(aclrtStream stream) {
    OnDevice<float> readings({8, NAN, 1, 4, 2, 5, 2, 5, 9, 5}, {2, 5}, ACL_FLOAT);
    OnDevice<float> medians({0, 0}, {2}, ACL_FLOAT);
    OnDevice<int64_t> moments({0, 0}, {2}, ACL_INT64);

    uint64_t size;
    aclOpExecutor *executor;
    void *workspace = nullptr;
    check(aclnnNanMedianDimGetWorkspaceSize(readings.tensor, 1, false, medians.tensor, moments.tensor, &size, &executor));
    if (size) check(aclrtMalloc(&workspace, size, ACL_MEM_MALLOC_HUGE_FIRST));
    check(aclnnNanMedianDim(workspace, size, executor, stream));
    check(aclrtSynchronizeStream(stream));  // remove this line to see the mistake reported
    if (size) check(aclrtFree(workspace));

    std::vector<float> values = medians.fetch();
    std::vector<int64_t> indices = moments.fetch();
    for (int i = 0; i < 2; i++) std::printf("sensor %d: %g at moment %d\n", i, values[i], int(indices[i]));
    return values == std::vector<float>{2, 5} && indices == std::vector<int64_t>{4, 2};
}

int main() {
    aclrtStream stream;
    check(aclInit(nullptr));
    check(aclrtSetDevice(0));
    check(aclrtCreateStream(&stream));
    bool right = medians_are_right(stream);
    std::printf("on %s, the medians %s\n", aclrtGetSocName(), right ? "match" : "DIFFER");
    check(aclrtDestroyStream(stream));
    check(aclrtResetDevice(0));
    check(aclFinalize());
    return !right;
}
