/* For MT7004. Does what its first argument names. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define IF(name) if (!strcmp(argv[1], name))

static int own_global;

static int descend(int depth) {
    volatile char frame[4096];
    frame[0] = (char)depth;
    return depth < 0 ? 0 : descend(depth + 1) + frame[0];
}

int main(int argc, char **argv) {
    float *ddr = (float *)0x80000000, *out = (float *)0x90000000, *am = (float *)0x10000000, local[24] = {0};
    void *tmp = (void *)0xA0000000, *tmp2 = (void *)0xB0000000, *buffers[] = {(void *)0xC0000000, (void *)0xC0000000};
    int outer[] = {1, 1, 1}, axis[] = {2, 3, 4}, inner[] = {12, 4, 1}, core = get_core_id();
    ReduceParameter param = {buffers, outer, inner, axis, 24, 2, Reduce_Sum, 4}, *p = &param;
    int mask = 0x3;
    (void)argc;
    memset(ddr + 12 * core, 0, 12 * sizeof *ddr);
    sys_bar(9, 2);

    IF("privacy") {
        own_global += core + 1;
        am[0] = ddr[core] = (float)core;
        sys_bar(5, 2);
        printf("core %d: %d %g %g\n", core, own_global, am[0], ddr[1 - core]);
        return 0;
    }
    IF("turns") {
        for (int turn = 0; turn < 100; turn++) {
            if (turn % 2 == core) printf("%d ", turn);
            sys_bar(0, 2);
        }
        return 0;
    }
    IF("helpers") {
        if (core == 0) printf("%d %d %d %d\n", GetCoreNum(0xD), GetLogicCoreId(0xD, 3), GetLogicCoreId(0xD, 1), GetLogicCoreId(0xD, -1));
        return 0;
    }
    IF("status") return core * 7;
    IF("race") param.num_axes_ = 3;
    IF("type") dp_reduce_s((double *)ddr, (double *)out, p, mask);
    IF("mode") param.mode_ = 8;
    IF("no mask") mask = 0;
    IF("wide mask") mask = 0x13;
    IF("unstarted core") mask = 0x7;
    IF("axes") param.num_axes_ = 0;
    IF("total") param.total_num_ = 25;
    IF("chain") inner[1] = 5;
    IF("negative") axis[0] = -2;
    IF("null param") p = NULL;
    IF("wild param") p = (ReduceParameter *)0x7000;
    IF("null table") param.inner_sizes_ = NULL;
    IF("null buffers") param.data_buffers_ = NULL;
    IF("null source") ddr = NULL;
    IF("private source") ddr = am;
    IF("stack source") ddr = local;
    IF("private intermediate") buffers[0] = am;
    IF("past SMC") out = (float *)0x0C7FFFF8;
    IF("unaligned") ddr = (float *)0x80000002;
    IF("other output") out += core;
    IF("other mode") param.mode_ = core;
    IF("other sizes") if (core) outer[1] = 4, inner[1] = 1;
    IF("absent") if (core) return 0;
    IF("absent and failed") if (core) return 5;
    IF("crossed") if (core) sys_bar(0, 2);
    IF("large barrier") { if (core) for (;;) pause(); sys_bar(0, 3); }
    IF("uneven barrier") sys_bar(0, 2 + core * -2);
    IF("two barriers") sys_bar(core, 2);
    IF("_p mask") fp_reduce_p(am, am + 24, tmp, tmp2, p, mask);
    IF("_p cores") memset(am, 0, 24 * sizeof *am), fp_reduce_p(am, am + 24, tmp, tmp2, p, 1);
    if (core == 1) {
        IF("_p shared") fp_reduce_p(ddr, am + 24, tmp, tmp2, p, 2);
        IF("_p temporary") fp_reduce_p(am, am + 24, am + 64, tmp2, p, 2);
        IF("_p null") fp_reduce_p(am, am + 24, tmp, NULL, p, 2);
        IF("_p past") fp_reduce_p(am + 196600, am, tmp, tmp2, p, 2);
        IF("_p outputs") param.output_num_ = 5, fp_reduce_p(am, am + 24, tmp, tmp2, p, 2);
        IF("crash") *(volatile int *)0x100C0000 = 1; /* the crash */
        IF("abort") abort();
        IF("overflow") descend(0);
    }
    IF("hang") {
        printf("%d\n", (int)getpid());
        for (;;) pause();
    }
    fp_reduce_s(ddr, out, p, mask);
    return 0;
}
