#include "fuzz/cluster/checks.h"

#include "meta/record.h"
#include "node/partition_state.h"
#include "sim/check/check.h"

static const cluster_options *options;
static const meta_image *committed;

void checks_configure(const cluster_options *chosen) {
    options = chosen;
}

void sim_check_begin(void) {
    committed = meta_image_empty();
}

void sim_check_end(void) {
    meta_image_unref(committed);
}

/* An entry that a node cannot apply would stop every node, at every start. */
void sim_check_entry(tm_bytes entry) {
    const meta_image *next = NULL;
    tm_error err;
    FUZZ_OK(meta_record_apply(committed, entry, &next, &err), &err);
    meta_image_unref(committed);
    committed = next;
    if (options->on_entry != NULL) options->on_entry(entry, committed);
}

void sim_check_node(int id) {
    server_core *core = sim_machine_core(id);
    if (core == NULL) return;
    NODE_EACH_PARTITION (p, server_core_node(core)) {
        if (p->log == NULL) continue;
        int64_t start = log_start_offset(p->log), end = log_end(p->log).offset;
        FUZZ_REQUIRE(start >= 0 && start <= end);
        FUZZ_REQUIRE(p->high_watermark >= 0 && p->high_watermark <= end);
    }
}

void sim_check_exit(int id, sim_exit how, sim_crash crash TM_UNUSED) {
    FUZZ_REQUIRE(how != SIM_EXIT_CLEAN || sim_machine_is_stopping(id));
}
