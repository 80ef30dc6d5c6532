// Classifies clips on one stream: cast each frame's int8 scores, take their mean, add a bias, and pick the best class.
// The host waits once, at the end.
//
//     tilefold run examples/acl_pipeline.cpp
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "acl/acl.h"
#include "aclnnop/aclnn_add.h"
#include "aclnnop/aclnn_argmax.h"
#include "aclnnop/aclnn_cast.h"
#include "aclnnop/aclnn_mean.h"

enum { CLIPS = 2, FRAMES = 4, CLASSES = 3 };

static const int8_t SCORES[CLIPS][FRAMES][CLASSES] = {
    {{10, 20, 90}, {15, 25, 70}, {80, 10, 60}, {5, 30, 100}},
    {{50, 48, -20}, {52, 47, -10}, {49, 51, 0}, {53, 46, -30}},
};
static const float BIAS[CLASSES] = {0, 5, -5};

static void check(int status) {
    if (status != 0) std::exit(1);  // tilefold has printed the cause
}

// Holds what queued work uses, until the stream has been waited for.
class Pipeline {
  public:
    struct Tensor {
        aclTensor *descriptor;
        void *data;
        size_t bytes;
    };
    aclrtStream stream;

    Pipeline() { check(aclrtCreateStream(&stream)); }

    ~Pipeline() {
        check(aclrtSynchronizeStream(stream));
        for (aclTensor *descriptor : descriptors) check(aclDestroyTensor(descriptor));
        for (void *block : blocks) check(aclrtFree(block));
        check(aclrtDestroyStream(stream));
    }

    Tensor tensor(std::vector<int64_t> shape, aclDataType type, const void *values = nullptr) {
        size_t bytes = aclDataTypeSize(type);
        for (int64_t length : shape) bytes *= length;
        void *data = allocate(bytes);
        if (values) check(aclrtMemcpy(data, bytes, values, bytes, ACL_MEMCPY_HOST_TO_DEVICE));
        descriptors.push_back(
            aclCreateTensor(shape.data(), shape.size(), type, nullptr, 0, ACL_FORMAT_ND, shape.data(), shape.size(), data));
        return {descriptors.back(), data, bytes};
    }

    // Runs both phases of an operator.
    template <typename Plan, typename Launch, typename... Arguments>
    void queue(Plan plan, Launch launch, Arguments... arguments) {
        uint64_t size;
        aclOpExecutor *executor;
        check(plan(arguments..., &size, &executor));
        check(launch(size ? allocate(size) : nullptr, size, executor, stream));
    }

  private:
    std::vector<void *> blocks;
    std::vector<aclTensor *> descriptors;

    void *allocate(size_t bytes) {
        blocks.emplace_back();
        check(aclrtMalloc(&blocks.back(), bytes, ACL_MEM_MALLOC_HUGE_FIRST));
        return blocks.back();
    }
};

static void classify() {
    Pipeline pipeline;
    aclTensor *raw = pipeline.tensor({CLIPS, FRAMES, CLASSES}, ACL_INT8, SCORES).descriptor;
    aclTensor *bias = pipeline.tensor({CLASSES}, ACL_FLOAT, BIAS).descriptor;
    aclTensor *scores = pipeline.tensor({CLIPS, FRAMES, CLASSES}, ACL_FLOAT).descriptor;
    aclTensor *means = pipeline.tensor({CLIPS, CLASSES}, ACL_FLOAT).descriptor;
    aclTensor *biased = pipeline.tensor({CLIPS, CLASSES}, ACL_FLOAT).descriptor;
    Pipeline::Tensor best = pipeline.tensor({CLIPS}, ACL_INT32);
    int64_t frame_axis = 1;
    float one = 1;
    aclIntArray *frames = aclCreateIntArray(&frame_axis, 1);
    aclScalar *alpha = aclCreateScalar(&one, ACL_FLOAT);

    pipeline.queue(aclnnCastGetWorkspaceSize, aclnnCast, raw, ACL_FLOAT, scores);
    pipeline.queue(aclnnMeanGetWorkspaceSize, aclnnMean, scores, frames, false, ACL_FLOAT, means);
    pipeline.queue(aclnnAddGetWorkspaceSize, aclnnAdd, means, bias, alpha, biased);
    pipeline.queue(aclnnArgMaxGetWorkspaceSize, aclnnArgMax, biased, -1, false, best.descriptor);

    int32_t *classes;
    check(aclrtMallocHost((void **)&classes, best.bytes));
    check(aclrtMemcpyAsync(classes, best.bytes, best.data, best.bytes, ACL_MEMCPY_DEVICE_TO_HOST, pipeline.stream));
    check(aclrtSynchronizeStream(pipeline.stream));  // remove this line to see the mistake reported
    for (int clip = 0; clip < CLIPS; clip++) std::printf("clip %d is class %d\n", clip, classes[clip]);

    check(aclrtFreeHost(classes));
    check(aclDestroyIntArray(frames));
    check(aclDestroyScalar(alpha));
}

int main() {
    check(aclInit(nullptr));
    check(aclrtSetDevice(0));
    classify();
    check(aclrtResetDevice(0));
    return aclFinalize();
}
