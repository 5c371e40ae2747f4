#include "node/write_behind.h"

enum { BURST_TICKS_MAX = 3 };
enum { LOG_BYTES_MIN = 256 << 10, NODE_BYTES_MIN = 8 << 20 }; /* Less delays nobody much. */

typedef struct {
    const log_dir *dir;
    log_file_list files;
} drive;

struct node_write_behind {
    node *node;
    int busy_ticks;       /* In a row, in which some log grew. */
    TM_VEC(drive) drives; /* The job's; empty while there is none. */
    int64_t bytes_per_s_min;
    tm_job job;
    tm_rc rc;
    tm_error err;
};

static tm_rc write_to_drive(log_file_list *files, int64_t bytes_per_s_min, tm_error *err) {
    for (; files->count > 0; tm_file_unref(files->items[--files->count])) {
        tm_file *file = files->items[files->count - 1];
        TM_TRY(tm_file_trickle(file, bytes_per_s_min, err));
        /* Any file's sync empties the drive's own cache, which stalls it for long if it is full. */
        if (files->count == 1 && tm_file_sync(file, err) == TM_SYNC_FAILED) return TM_SYNC_FAILED;
    }
    return TM_OK;
}

static void write_files(void *context) {
    node_write_behind *behind = context;
    TM_EACH (each, behind->drives.items, behind->drives.count) {
        behind->rc = write_to_drive(&each->files, behind->bytes_per_s_min, &behind->err);
        if (behind->rc != TM_OK) return;
    }
}

static void free_drives(node_write_behind *behind) {
    TM_EACH (each, behind->drives.items, behind->drives.count) log_file_list_free(&each->files);
    TM_VEC_FREE(&behind->drives);
}

static void files_written(void *context) {
    node_write_behind *behind = context;
    free_drives(behind);
    if (behind->rc != TM_OK) node_fail(behind->node, &behind->err);
}

static log_file_list *files_in(node_write_behind *behind, const log_dir *dir) {
    size_t at = 0;
    while (at < behind->drives.count && behind->drives.items[at].dir != dir) at++;
    if (at == behind->drives.count) TM_VEC_PUSH(&behind->drives, (drive){.dir = dir});
    return &behind->drives.items[at].files;
}

/* How much the logs have grown. With `takes_on`, it lists them for the job. */
static int64_t survey(node_write_behind *behind, bool takes_on) {
    int64_t total = 0;
    NODE_EACH_PARTITION (p, behind->node) {
        partition_lock(p);
        int64_t appended = p->log != NULL ? log_get_sizes(p->log).bytes_appended : 0;
        bool has_grown = appended - p->bytes_written_behind >= LOG_BYTES_MIN;
        if (has_grown) total += appended - p->bytes_written_behind;
        if (has_grown && takes_on) {
            p->bytes_written_behind = appended;
            log_list_unsynced(p->log, files_in(behind, p->dir));
        }
        partition_unlock(p);
    }
    return total;
}

void write_behind_tick(node_write_behind *behind) {
    node *n = behind->node;
    bool lasts = behind->busy_ticks == BURST_TICKS_MAX;
    bool grew = atomic_exchange(&n->appended, false);
    behind->busy_ticks = grew ? behind->busy_ticks + !lasts : 0;
    if (!lasts || behind->drives.count > 0 || survey(behind, false) < NODE_BYTES_MIN) return;
    behind->bytes_per_s_min = log_trickle_pace_min(survey(behind, true));
    behind->job = (tm_job){.work = write_files, .done = files_written, .context = behind};
    tm_loop_offload(n->keeper_loop, &behind->job);
}

node_write_behind *write_behind_new(node *n) {
    node_write_behind *behind = TM_NEW(node_write_behind);
    behind->node = n;
    return behind;
}

void write_behind_free(node_write_behind *behind) {
    tm_loop_cancel(behind->node->keeper_loop, &behind->job.completion);
    free_drives(behind);
    free(behind);
}
