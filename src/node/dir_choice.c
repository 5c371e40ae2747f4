#include "node/dir_choice.h"

/* Measuring visits every replica, so the more there are, the longer the result is used. */
enum { REPLICAS_PER_MS = 100 };

static void measure(dir_choice *choice, node *n, log_dir *const *dirs, size_t count) {
    for (size_t dir = 0; dir < count; dir++) {
        tm_fs_space space;
        tm_error ignored; /* It is then chosen last. */
        bool known = tm_fs_get_space(n->fs, log_dir_path(dirs[dir]), &space, &ignored) == TM_OK;
        choice->loads[dir] = (dir_load){.volume_bytes = known ? tm_max(space.total_bytes, 1) : 1};
    }
    NODE_EACH_PARTITION (p, n) {
        size_t dir = 0;
        while (dirs[dir] != p->dir) dir++;
        partition_lock(p);
        int64_t bytes = p->log != NULL ? log_get_sizes(p->log).bytes : 0;
        partition_unlock(p);
        choice->loads[dir].bytes += bytes;
        choice->loads[dir].replicas++;
        choice->loads[dir].empty_replicas += bytes == 0;
    }
    choice->stale_ms = tm_loop_now_ms(n->keeper_loop) + HASH_COUNT(n->partitions) / REPLICAS_PER_MS;
}

static double average_bytes(const dir_load *loads, size_t count) {
    int64_t bytes = 0, replicas = 0;
    TM_EACH (load, loads, count) {
        bytes += load->bytes;
        replicas += load->replicas - load->empty_replicas;
    }
    return replicas > 0 ? (double)bytes / (double)replicas : 1;
}

static double share(const dir_load *load, double average) {
    return ((double)load->bytes + average * load->empty_replicas) / (double)load->volume_bytes;
}

static bool is_emptier(const dir_load *a, const dir_load *b, double average) {
    double of_a = share(a, average), of_b = share(b, average);
    return of_a != of_b ? of_a < of_b : a->bytes < b->bytes;
}

size_t dir_choice_next(dir_choice *choice, node *n, log_dir *const *dirs, const bool *full,
                       size_t count) {
    if (count == 1) return 0;
    if (tm_loop_now_ms(n->keeper_loop) >= choice->stale_ms) measure(choice, n, dirs, count);
    dir_load *loads = choice->loads;
    double average = average_bytes(loads, count);
    size_t best = 0;
    for (size_t dir = 1; dir < count; dir++) {
        if (full[dir] != full[best] ? full[best] : is_emptier(&loads[dir], &loads[best], average))
            best = dir;
    }
    loads[best].replicas++;
    loads[best].empty_replicas++;
    return best;
}
