/* Arguments: a folder, then pairs of a data type and its size. Runs all four operators on each type's file of 2 x 7 x 3
 * elements, seen transposed and without its first element, into strided outputs. Prints each type's status. */
#include "acl_tools.h"

static void launch(aclnnStatus (*second)(void *, uint64_t, aclOpExecutor *, aclrtStream), uint64_t size,
                   aclOpExecutor *executor) {
    void *workspace = upload(NULL, size);
    OK(second(workspace, size, executor, NULL));
    OK(aclrtSynchronizeDevice());
    OK(aclrtFree(workspace));
}

static void save(FILE *file, void *data, size_t bytes) {
    char host[128];
    download(host, data, bytes);
    fwrite(host, 1, bytes, file);
}

static int run(FILE *file, aclDataType type, size_t width) {
    int64_t shape[] = {3, 7, 2}, strides[] = {1, 3, 21}, flat = 43, kept[] = {3, 1, 2}, kept_strides[] = {4, 9, 2};
    int64_t room = 12;
    char host[43 * 8];
    TRUE(fread(host, width, 43, file) == 43);
    void *in = upload(host, 43 * width), *out = upload(NULL, 12 * width), *where = upload(NULL, 96);
    aclTensor *self = aclCreateTensor(shape, 3, type, strides, 1, ACL_FORMAT_NCL, &flat, 1, in);
    aclTensor *values = aclCreateTensor(kept, 3, type, kept_strides, 0, ACL_FORMAT_ND, &room, 1, out);
    aclTensor *indices = aclCreateTensor(kept, 3, ACL_INT64, kept_strides, 1, ACL_FORMAT_ND, &room, 1, where);
    aclTensor *one = aclCreateTensor(NULL, 0, type, NULL, 0, ACL_FORMAT_ND, NULL, 0, out);
    uint64_t size;
    aclOpExecutor *executor;
    fseek(file, 0, SEEK_END);
    for (int nan = 0; nan < 2; nan++) {
        int status = (nan ? aclnnNanMedianDimGetWorkspaceSize : aclnnMedianDimGetWorkspaceSize)(
            self, -2, true, values, indices, &size, &executor);
        if (status) return status;
        launch(nan ? aclnnNanMedianDim : aclnnMedianDim, size, executor);
        save(file, out, 12 * width);
        save(file, where, 96);
        OK((nan ? aclnnNanMedianGetWorkspaceSize : aclnnMedianGetWorkspaceSize)(self, one, &size, &executor));
        launch(nan ? aclnnNanMedian : aclnnMedian, size, executor);
        save(file, out, width);
    }
    return 0;
}

int main(int argc, char **argv) {
    OK(aclInit(NULL));
    OK(aclrtSetDevice(0));
    printf("%s", aclrtGetSocName());
    for (int i = 2; i < argc; i += 2) {
        char path[4096];
        snprintf(path, sizeof path, "%s/%s", argv[1], argv[i]);
        FILE *file = fopen(path, "r+b");
        printf(" %d", run(file, (aclDataType)atoi(argv[i]), (size_t)atoi(argv[i + 1])));
        fclose(file);
    }
    return aclFinalize();
}
