#include "node/cleaner.h"

#include "log/clean.h"
#include "node/keeper.h"
#include "node/partition_state.h"

enum {
    PAUSE_MS_MIN = 10,
    /* Segments below a log's start go this soon, however seldom the limits are checked. */
    DELETION_PAUSE_MS_MAX = 2000,
    FIRST_CHECK_MS_MAX = 30 * 1000, /* So that a node that restarts often checks them too. */
    FAILED_COMPACTION_RETRY_MS = 60 * 1000,
};

typedef struct {
    node_partition *partition;
    double urgency;
} candidate;

/* One of the two kinds of work. A search fills the queue, and the job takes one partition a time.
 */
typedef struct chore {
    node_cleaner *cleaner;
    /* On the keeper, under the partition's lock: zero if the log needs nothing. */
    double (*assess)(struct chore *chore, node_partition *p);
    void (*report)(struct chore *chore, node_partition *p);
    int64_t pause_ms;
    tm_timer timer;
    TM_VEC(candidate) queue; /* The most urgent comes last. Each holds a reference. */

    tm_job job;
    node_partition *current;
    log_guard guard;
    int64_t started_ms;
    tm_rc rc;
    tm_error err;
} chore;

struct node_cleaner {
    node *node;
    atomic_bool stopping;
    chore retention, compaction;
    int64_t limits_due_ms;
    bool checks_limits; /* In this search. */
    int64_t delete_delay_ms, delete_now_ms;
    int32_t segments_deleted;
    log_compaction options;
    log_compaction_result result;
};

static log_partition *lock_log(void *context) {
    chore *work = context;
    if (work->cleaner->stopping || work->cleaner->node->failed) return NULL;
    partition_lock(work->current);
    log_partition *log = work->current->log;
    if (log == NULL) partition_unlock(work->current);
    return log;
}

static void unlock_log(void *context) {
    partition_unlock(((chore *)context)->current);
}

/* ---- Retention ---- */

static double assess_retention(chore *work, node_partition *p) {
    node_cleaner *cleaner = work->cleaner;
    const config_topic *config = &p->config;
    cleaner->delete_now_ms = tm_loop_wall_ms(p->node->keeper_loop);
    cleaner->delete_delay_ms = config->file_delete_delay_ms;
    if (cleaner->checks_limits && p->role == PARTITION_LEADER &&
        (config->cleanup_policy & CONFIG_DELETE) != 0) {
        log_retention limits = {config->retention_ms, config->retention_bytes};
        partition_raise_start(
            p, log_retained_start(p->log, limits, p->high_watermark, cleaner->delete_now_ms));
    }
    if (!log_has_segments_to_delete(p->log, TM_NEVER)) return 0;
    node_raise_flag(&p->node->deletion_wanted); /* Until its files have waited out their delay. */
    return log_has_segments_to_delete(p->log, cleaner->delete_now_ms) ? 1 : 0;
}

static void run_retention(void *context) {
    chore *work = context;
    node_cleaner *cleaner = work->cleaner;
    work->rc = log_delete_segments(&work->guard, cleaner->delete_delay_ms, cleaner->delete_now_ms,
                                   &cleaner->segments_deleted, &work->err);
}

static void report_retention(chore *work, node_partition *p) {
    if (work->cleaner->segments_deleted > 0) {
        TM_LOG_INFO("deleted old segments", PARTITION_FIELDS(p),
                    TM_I64("segments", work->cleaner->segments_deleted),
                    TM_I64("log_start_offset", log_start_offset(p->log)));
    }
    if (work->rc != TM_OK)
        TM_LOG_ERROR("could not delete old segments", PARTITION_FIELDS(p),
                     TM_STR("cause", work->err.message));
}

/* ---- Compaction ---- */

/* A replica that misses a tombstone keeps the record before it for ever. */
static bool all_replicas_in_sync(const node_partition *p) {
    const meta_topic *topic =
        meta_image_topic_by_id(keeper_get_view(p->node->keeper)->image, p->key.topic);
    const meta_partition *state = meta_topic_partition(topic, p->key.index);
    return state != NULL && meta_slots_count(state->isr) == state->replica_count;
}

static double assess_compaction(chore *work, node_partition *p) {
    const config_topic *config = &p->config;
    const config_server *server = p->node->config;
    tm_loop *loop = p->node->keeper_loop;
    if ((config->cleanup_policy & CONFIG_COMPACT) == 0 ||
        tm_loop_now_ms(loop) < p->compaction_retry_ms)
        return 0;
    work->cleaner->options = (log_compaction){
        .dirty_ratio_min = config->min_cleanable_dirty_ratio,
        .lag_ms_min = config->min_compaction_lag_ms,
        .lag_ms_max = config->max_compaction_lag_ms,
        .tombstone_ms = config->delete_retention_ms,
        .keeps_tombstones = !all_replicas_in_sync(p),
        .now_ms = tm_loop_wall_ms(loop),
        .memory_bytes = (size_t)server->log_cleaner_dedupe_buffer_size,
        .free_bytes_min = log_dir_reserve_bytes(p->dir) / 2,
        .hash_key = tm_uuid_from_random(tm_loop_random(loop), tm_loop_random(loop)),
    };
    return log_compaction_urgency(p->log, &work->cleaner->options, p->high_watermark);
}

static void run_compaction(void *context) {
    chore *work = context;
    work->rc =
        log_compact(&work->guard, &work->cleaner->options, &work->cleaner->result, &work->err);
}

static void report_compaction(chore *work, node_partition *p) {
    const log_compaction_result *result = &work->cleaner->result;
    tm_loop *loop = p->node->keeper_loop;
    if (work->rc == TM_OK) {
        TM_LOG_INFO("compacted a log", PARTITION_FIELDS(p),
                    TM_I64("bytes_before", result->bytes_before),
                    TM_I64("bytes_after", result->bytes_after),
                    TM_I64("records_removed", result->records_removed),
                    TM_I64("bytes_spilled", result->bytes_spilled),
                    TM_I64("ms", tm_loop_now_ms(loop) - work->started_ms));
        return;
    }
    TM_LOG_ERROR("could not compact a log", PARTITION_FIELDS(p),
                 TM_STR("cause", work->err.message));
    p->compaction_retry_ms = tm_loop_now_ms(loop) + FAILED_COMPACTION_RETRY_MS;
    if (result->corrupt_offset >= 0 && p->role == PARTITION_LEADER)
        partition_check_batch(p, loop, result->corrupt_offset);
}

/* ---- Scheduling ---- */

static double assess(chore *work, node_partition *p) {
    const node_cleaner *cleaner = work->cleaner;
    if (p == cleaner->retention.current || p == cleaner->compaction.current) return 0;
    partition_lock(p);
    /* An idle partition may still have the broker's default settings in place of its topic's. */
    bool ready = p->log != NULL && p->role != PARTITION_IDLE && p->corrupt_offset < 0;
    double urgency = ready ? work->assess(work, p) : 0;
    partition_unlock(p);
    return urgency;
}

static void start_next(chore *work) {
    node *n = work->cleaner->node;
    bool stopping = work->cleaner->stopping || n->failed;
    while (work->queue.count > 0) {
        node_partition *p = work->queue.items[--work->queue.count].partition;
        if (stopping || assess(work, p) == 0) {
            node_partition_unref(p);
            continue;
        }
        work->current = p;
        work->guard = (log_guard){lock_log, unlock_log, work, &p->high_watermark};
        work->started_ms = tm_loop_now_ms(n->keeper_loop);
        tm_loop_offload(n->keeper_loop, &work->job);
        return;
    }
    int64_t now_ms = tm_loop_now_ms(n->keeper_loop);
    if (!stopping)
        tm_loop_schedule(n->keeper_loop, &work->timer,
                         now_ms + tm_min(work->pause_ms, TM_NEVER - now_ms));
}

static void on_done(void *context) {
    chore *work = context;
    node_partition *p = work->current;
    partition_lock(p);
    if (work->rc == TM_SYNC_FAILED) {
        node_fail(p->node, &work->err);
    } else if (work->rc != TM_BUSY && p->log != NULL) {
        work->report(work, p);
    }
    partition_unlock(p);
    node_partition_unref(p);
    work->current = NULL;
    node_raise_flag(&work->cleaner->node->checkpoint_wanted);
    node_raise_flag(&work->cleaner->node->deletion_wanted); /* A search may have passed it over. */
    start_next(work);
}

static int compare_urgency(const void *left, const void *right) {
    const candidate *a = left, *b = right;
    return (a->urgency > b->urgency) - (a->urgency < b->urgency);
}

static void search(void *context) {
    chore *work = context;
    NODE_EACH_PARTITION (p, work->cleaner->node) {
        double urgency = assess(work, p);
        if (urgency > 0) TM_VEC_PUSH(&work->queue, (candidate){node_partition_ref(p), urgency});
    }
    if (work->queue.count > 1)
        qsort(work->queue.items, work->queue.count, sizeof(candidate), compare_urgency);
    start_next(work);
}

static void search_for_deletions(void *context) {
    node_cleaner *cleaner = ((chore *)context)->cleaner;
    int64_t now_ms = tm_loop_now_ms(cleaner->node->keeper_loop);
    int64_t interval_ms = cleaner->node->config->log_retention_check_interval_ms;
    cleaner->checks_limits = now_ms >= cleaner->limits_due_ms;
    if (cleaner->checks_limits)
        cleaner->limits_due_ms = now_ms + tm_min(interval_ms, TM_NEVER - now_ms);
    if (atomic_exchange(&cleaner->node->deletion_wanted, false) || cleaner->checks_limits) {
        search(context);
    } else {
        start_next(context);
    }
}

static void set_up(node_cleaner *cleaner, chore *work, tm_callback *find, tm_callback *run,
                   int64_t pause_ms) {
    work->cleaner = cleaner;
    work->pause_ms = tm_max(pause_ms, PAUSE_MS_MIN);
    work->timer = (tm_timer){.run = find, .context = work};
    work->job = (tm_job){.work = run, .done = on_done, .context = work};
}

node_cleaner *cleaner_new(node *n) {
    node_cleaner *cleaner = TM_NEW(node_cleaner);
    cleaner->node = n;
    cleaner->retention = (chore){.assess = assess_retention, .report = report_retention};
    cleaner->compaction = (chore){.assess = assess_compaction, .report = report_compaction};
    int64_t interval_ms = n->config->log_retention_check_interval_ms;
    cleaner->limits_due_ms =
        tm_loop_now_ms(n->keeper_loop) + tm_min(interval_ms, FIRST_CHECK_MS_MAX);
    set_up(cleaner, &cleaner->retention, search_for_deletions, run_retention,
           tm_min(interval_ms, DELETION_PAUSE_MS_MAX));
    set_up(cleaner, &cleaner->compaction, search, run_compaction,
           n->config->log_cleaner_backoff_ms);
    if (n->config->is_broker) start_next(&cleaner->retention);
    if (n->config->is_broker && n->config->log_cleaner_enable) start_next(&cleaner->compaction);
    return cleaner;
}

bool cleaner_stop(node_cleaner *cleaner) {
    tm_loop *loop = cleaner->node->keeper_loop;
    cleaner->stopping = true;
    tm_loop_schedule(loop, &cleaner->retention.timer, TM_NEVER);
    tm_loop_schedule(loop, &cleaner->compaction.timer, TM_NEVER);
    return cleaner->retention.current == NULL && cleaner->compaction.current == NULL;
}

void cleaner_free(node_cleaner *cleaner) {
    cleaner_stop(cleaner);
    chore *chores[] = {&cleaner->retention, &cleaner->compaction};
    TM_EACH (work, chores, TM_COUNT(chores)) {
        tm_loop_cancel(cleaner->node->keeper_loop, &(*work)->job.completion);
        TM_VEC_FREE(&(*work)->queue);
    }
    free(cleaner);
}
