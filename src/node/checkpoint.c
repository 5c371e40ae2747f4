#include "node/checkpoint.h"

/* A busy log is synced sooner. That bounds what a start has to read, and the queue for the disk,
 * in which the metadata log's syncs also stand. */
enum { FLUSH_ALL_INTERVAL_MS = 60 * 1000, UNSYNCED_BYTES_MAX = 64 << 20 };

typedef struct {
    TM_VEC(node_partition *) partitions;
    TM_VEC(log_flush *) flushes;
} flush_set;

typedef struct {
    TM_VEC(log_dir_entry) entries;
    tm_arena names;
} offset_list;

struct node_checkpoint {
    node *node;
    int64_t next_write_ms, next_flush_all_ms;
    bool flushing, writing; /* Apart, so that a long sync does not hold back the HWs. */
    flush_set set;
    log_dir *const *dirs;
    size_t dir_count;
    offset_list offsets[CONFIG_LOG_DIRS_MAX];
    tm_job flush_job, write_job;
};

static void begin_flushes(node *n, bool all, flush_set *set) {
    NODE_EACH_PARTITION (p, n) {
        partition_lock(p);
        bool due =
            p->log != NULL && (all || log_get_sizes(p->log).bytes_to_recover >=
                                          tm_min(p->config.segment_bytes, UNSYNCED_BYTES_MAX));
        log_flush *flush = due ? log_flush_begin(p->log, LOG_FLUSH_CHECKPOINT) : NULL;
        partition_unlock(p);
        if (flush == NULL) continue;
        TM_VEC_PUSH(&set->partitions, node_partition_ref(p));
        TM_VEC_PUSH(&set->flushes, flush);
    }
}

/* Returns the worst failure. */
static tm_rc finish_flushes(flush_set *set, bool abandon, tm_error *err) {
    tm_rc worst = TM_OK;
    for (size_t i = 0; i < set->flushes.count; i++) {
        node_partition *p = set->partitions.items[i];
        tm_error failure;
        partition_lock(p);
        tm_rc rc = log_flush_finish(abandon ? NULL : p->log, set->flushes.items[i], &failure);
        if (rc == TM_SYNC_FAILED && !abandon) node_fail(p->node, &failure);
        partition_unlock(p);
        node_partition_unref(p);
        if (rc == TM_OK || worst == TM_SYNC_FAILED) continue;
        worst = rc;
        *err = failure;
    }
    TM_VEC_FREE(&set->partitions);
    TM_VEC_FREE(&set->flushes);
    return worst;
}

tm_rc checkpoint_flush_all(node *n, tm_error *err) {
    flush_set set = {0};
    begin_flushes(n, true, &set);
    log_flush_run_all(set.flushes.items, set.flushes.count);
    return finish_flushes(&set, false, err);
}

static void list_offsets(node *n, const log_dir *dir, offset_list *list) {
    NODE_EACH_PARTITION (p, n) {
        if (p->dir != dir || p->log == NULL) continue;
        partition_lock(p);
        log_dir_entry entry = {partition_name(p), p->high_watermark, log_recovery_point(p->log),
                               log_start_offset(p->log)};
        partition_unlock(p);
        entry.name.topic = tm_arena_str(&list->names, tm_str_of(p->topic)).data;
        TM_VEC_PUSH(&list->entries, entry);
    }
}

static void free_offsets(offset_list *list) {
    TM_VEC_FREE(&list->entries);
    tm_arena_free(&list->names);
}

tm_rc checkpoint_write(node_checkpoint *checkpoint, log_dir *dir, tm_error *err) {
    offset_list list = {0};
    list_offsets(checkpoint->node, dir, &list);
    tm_rc rc = log_dir_checkpoint(dir, list.entries.items, list.entries.count, err);
    free_offsets(&list);
    return rc;
}

static void report(node *n, const tm_error *err) {
    node_raise_flag(&n->checkpoint_wanted);
    if (err->code == TM_SYNC_FAILED) {
        node_fail(n, err);
    } else {
        TM_LOG_WARN("could not complete a checkpoint", TM_STR("cause", err->message));
    }
}

static void run_flushes(void *context) {
    node_checkpoint *checkpoint = context;
    log_flush_run_gently(checkpoint->set.flushes.items, checkpoint->set.flushes.count);
}

static void flushes_done(void *context) {
    node_checkpoint *checkpoint = context;
    tm_error err;
    checkpoint->flushing = false;
    node_raise_flag(&checkpoint->node->checkpoint_wanted); /* Recovery points move. */
    if (finish_flushes(&checkpoint->set, false, &err) != TM_OK) report(checkpoint->node, &err);
}

static void run_writes(void *context) {
    node_checkpoint *checkpoint = context;
    for (size_t dir = 0; dir < checkpoint->dir_count; dir++) {
        const offset_list *list = &checkpoint->offsets[dir];
        tm_error err;
        if (log_dir_checkpoint(checkpoint->dirs[dir], list->entries.items, list->entries.count,
                               &err) != TM_OK)
            report(checkpoint->node, &err);
    }
}

static void writes_done(void *context) {
    node_checkpoint *checkpoint = context;
    checkpoint->writing = false;
    TM_EACH (list, checkpoint->offsets, checkpoint->dir_count) free_offsets(list);
}

static void expire_producers(node *n) {
    int64_t idle_since_ms = tm_loop_wall_ms(n->keeper_loop) - n->config->producer_id_expiration_ms;
    NODE_EACH_PARTITION (p, n) {
        partition_lock(p);
        if (p->log != NULL) log_expire_producers(p->log, idle_since_ms);
        partition_unlock(p);
    }
}

static void start_writing(node_checkpoint *checkpoint, log_dir *const *dirs, size_t dir_count) {
    node *n = checkpoint->node;
    checkpoint->writing = true;
    checkpoint->dirs = dirs;
    checkpoint->dir_count = dir_count;
    for (size_t dir = 0; dir < dir_count; dir++)
        list_offsets(n, dirs[dir], &checkpoint->offsets[dir]);
    checkpoint->write_job =
        (tm_job){.work = run_writes, .done = writes_done, .context = checkpoint};
    tm_loop_offload(n->keeper_loop, &checkpoint->write_job);
}

static void start_flushing(node_checkpoint *checkpoint, bool changed, int64_t now_ms) {
    node *n = checkpoint->node;
    bool all = now_ms >= checkpoint->next_flush_all_ms;
    if (all) checkpoint->next_flush_all_ms = now_ms + FLUSH_ALL_INTERVAL_MS;
    if (all || n->config->producer_id_expiration_ms < FLUSH_ALL_INTERVAL_MS) expire_producers(n);
    if (all || changed) begin_flushes(n, all, &checkpoint->set);
    checkpoint->flushing = checkpoint->set.flushes.count > 0;
    checkpoint->flush_job =
        (tm_job){.work = run_flushes, .done = flushes_done, .context = checkpoint};
    if (checkpoint->flushing) tm_loop_offload(n->keeper_loop, &checkpoint->flush_job);
}

void checkpoint_start_if_due(node_checkpoint *checkpoint, log_dir *const *dirs, size_t dir_count) {
    node *n = checkpoint->node;
    int64_t now_ms = tm_loop_now_ms(n->keeper_loop);
    bool changed = n->checkpoint_wanted;
    if (now_ms >= checkpoint->next_write_ms && !checkpoint->writing) {
        checkpoint->next_write_ms =
            now_ms + n->config->replica_high_watermark_checkpoint_interval_ms;
        changed = atomic_exchange(&n->checkpoint_wanted, false);
        if (changed) start_writing(checkpoint, dirs, dir_count);
    }
    if (!checkpoint->flushing) start_flushing(checkpoint, changed, now_ms);
}

bool checkpoint_is_running(const node_checkpoint *checkpoint) {
    return checkpoint->flushing || checkpoint->writing;
}

node_checkpoint *checkpoint_new(node *n) {
    node_checkpoint *checkpoint = TM_NEW(node_checkpoint);
    checkpoint->node = n;
    node_raise_flag(&n->checkpoint_wanted);
    checkpoint->next_flush_all_ms = tm_loop_now_ms(n->keeper_loop) + FLUSH_ALL_INTERVAL_MS;
    return checkpoint;
}

void checkpoint_free(node_checkpoint *checkpoint) {
    tm_error ignored;
    tm_loop_cancel(checkpoint->node->keeper_loop, &checkpoint->flush_job.completion);
    tm_loop_cancel(checkpoint->node->keeper_loop, &checkpoint->write_job.completion);
    finish_flushes(&checkpoint->set, true, &ignored);
    writes_done(checkpoint);
    free(checkpoint);
}
