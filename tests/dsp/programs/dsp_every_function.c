/* Runs one type's _s and _p functions in all modes on the input file, and writes the results to the output file.
 * Needs -DPREFIX, -DSOURCE, -DRESULT and -DPRIVATE, core 1's private address. */
#include <stdio.h>
#include <string.h>

#define JOIN(a, b) a##b
#define NAME(a, b) JOIN(a, b)

int main(int argc, char **argv) {
    SOURCE *shared_in = (SOURCE *)0x80000000, *own_in = (SOURCE *)PRIVATE;
    RESULT *shared_out = (RESULT *)0x0C000000, *own_out = (RESULT *)(PRIVATE + 0x1000);
    /* Axes 2 and 0 of 3 x 4 x 5 x 2. */
    int outer[] = {12, 1}, axis[] = {5, 3}, inner[] = {2, 8};
    void *buffers[] = {(void *)0x90000000};
    ReduceParameter param = {buffers, outer, inner, axis, 120, 2, 0, 8};
    int is_first = get_core_id() == 1;
    if (argc != 3) return 9;
    FILE *in = fopen(argv[1], "rb"), *out = is_first ? fopen(argv[2], "wb") : NULL;
    if (is_first && fread(shared_in, sizeof *shared_in, 120, in) != 120) return 9;
    for (param.mode_ = Reduce_Mean; param.mode_ <= Reduce_L2Norm; param.mode_++) {
        sys_bar(0, 3);
        NAME(PREFIX, _reduce_s)(shared_in, shared_out, &param, 0xA); /* core 2 is outside the mask */
        if (!is_first) continue;
        memcpy(own_in, shared_in, 120 * sizeof *own_in);
        NAME(PREFIX, _reduce_p)(own_in, own_out, (void *)0x0C100000, (void *)0xF0000000, &param, 0x2);
        fwrite(shared_out, sizeof *shared_out, 8, out);
        fwrite(own_out, sizeof *own_out, 8, out);
    }
    return 0;
}
