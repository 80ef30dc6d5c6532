// What the C++ cases share.
#include <cmath>
#include <map>
#include <string>
#include <vector>

#include "acl_tools.h"

using Shape = std::vector<int64_t>;
const int BAD = 100000, NULL_POINTER = 161001, INVALID = 161002;
const auto UP = ACL_MEMCPY_HOST_TO_DEVICE, DOWN = ACL_MEMCPY_DEVICE_TO_HOST, ACROSS = ACL_MEMCPY_DEVICE_TO_DEVICE;
const auto POLICY = ACL_MEM_MALLOC_HUGE_FIRST;
static float host[6] = {3, NAN, 1, 6, 4, 5};
static aclrtStream stream, other;

static inline aclTensor *tensor(void *data, Shape shape, aclDataType type = ACL_FLOAT, Shape strides = {}, int64_t offset = 0,
                         aclFormat format = ACL_FORMAT_ND) {
    return aclCreateTensor(shape.data(), shape.size(), type, strides.empty() ? nullptr : strides.data(), offset, format,
                           nullptr, 0, data);
}

// The medians of `host`'s two rows.
struct Call {
    void *in = upload(host, 24), *out = upload(nullptr, 8), *where = upload(nullptr, 16), *room = upload(nullptr, 4096);
    aclTensor *self = tensor(in, {2, 3}), *values = tensor(out, {2}), *indices = tensor(where, {2}, ACL_INT64);
    uint64_t size = 0;
    aclOpExecutor *executor = nullptr;

    int plan(int64_t dim = 1) { return aclnnNanMedianDimGetWorkspaceSize(self, dim, false, values, indices, &size, &executor); }
    int launch(aclrtStream on = stream) { return aclnnNanMedianDim(room, size, executor, on); }
    bool gave(float first, float second) {
        float got[2];
        OK(aclrtSynchronizeDevice());
        download(got, out, 8);
        return got[0] == first && got[1] == second;
    }
};

// Runs the named case, and prints "passed".
static inline void run_case(const char *name, const std::map<std::string, void (*)()> &cases) {
    OK(aclInit(nullptr));
    OK(aclrtSetDevice(0));
    OK(aclrtCreateStream(&stream));
    OK(aclrtCreateStream(&other));
    cases.at(name)();
    puts("passed");
}
