/* The L2 norm of each channel of a 6 x 32 x 8 signal, on four cores at once.
 *
 *     tilefold run --platform MT7004 --cores 0b1111 examples/dsp_norms.c
 */
#include <math.h>
#include <stdio.h>

enum { BLOCKS = 6, SAMPLES = 32, CHANNELS = 8, CORES = 0xF };

/* Everything that the cores share, laid out at the start of DDR. */
typedef struct {
    float signal[BLOCKS][SAMPLES][CHANNELS];
    float per_block[BLOCKS][CHANNELS];
    float norms[CHANNELS];
} Shared;

int main(void) {
    Shared *shared = (Shared *)0x80000000;
    int rank = GetLogicCoreId(CORES, get_core_id()), cores = GetCoreNum(CORES);
    if (rank < 0) return 0;

    for (int block = rank; block < BLOCKS; block += cores)
        for (int sample = 0; sample < SAMPLES; sample++)
            for (int channel = 0; channel < CHANNELS; channel++)
                shared->signal[block][sample][channel] = sample % 2 ? channel : -channel;
    sys_bar(0, cores);

    /* First the samples, then the blocks. */
    int outer[] = {BLOCKS, 1}, axis[] = {SAMPLES, BLOCKS}, inner[] = {CHANNELS, CHANNELS};
    void *intermediates[] = {shared->per_block};
    ReduceParameter param = {
        .data_buffers_ = intermediates,
        .outer_sizes_ = outer,
        .inner_sizes_ = inner,
        .axis_sizes_ = axis,
        .total_num_ = BLOCKS * SAMPLES * CHANNELS,
        .num_axes_ = 2,
        .mode_ = Reduce_L2Norm,
    };
    fp_reduce_s(&shared->signal[0][0][0], shared->norms, &param, CORES);
    if (rank != 0) return 0;

    for (int channel = 0; channel < CHANNELS; channel++) {
        printf("channel %d: %.4f\n", channel, shared->norms[channel]);
        if (shared->norms[channel] != (float)(channel * sqrt(BLOCKS * SAMPLES))) return 1;
    }
    puts("all norms match");
    return 0;
}
