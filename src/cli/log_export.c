#include "cli/commands.h"
#include "cli/transplant.h"
#include "log/files.h"

enum { SEGMENT_BYTES = 1 << 30, DESCRIPTORS_MAX = 8 };

/* Kafka removes a file with this suffix when it starts, so half an export never counts. */
#define UNFINISHED_SUFFIX LOG_DELETED_SUFFIX

typedef struct {
    log_folder folder;
    tm_fs_listing before;
    TM_VEC(int64_t) bases;
    tm_file *file;
    int64_t size;
} export;

static tm_rc check_target(export *job, tm_error *err) {
    static const char hint[] = "Create the topic in Kafka, stop its broker, and name the "
                               "partition's directory there.";
    const char *path = job->folder.path;
    TM_TRY(log_check_is_idle(path, err));
    TM_TRY(tm_fs_list(job->folder.fs, path, &job->before, err));
    if (tm_fs_listing_find(&job->before, LOG_TOPIC_ID_FILE) == NULL ||
        tm_fs_listing_find(&job->before, LOG_JOURNAL_FILE) != NULL) {
        tm_fail(err, TM_NOT_FOUND, "\"%s\" is not the directory of a partition of Kafka", path);
        return tm_hint(err, hint);
    }
    TM_EACH (file, job->before.entries.items, job->before.entries.count) {
        if (!log_has_suffix(file->name, LOG_DATA_SUFFIX) ||
            (file->size == 0 && strcmp(file->name, log_numbered(0, LOG_DATA_SUFFIX).text) == 0))
            continue;
        tm_fail(err, TM_EXISTS, "\"%s\" has been written to", path);
        return tm_hint(err, hint);
    }
    return TM_OK;
}

static tm_rc end_segment(export *job, tm_error *err) {
    tm_rc rc = job->file != NULL ? tm_file_sync(job->file, err) : TM_OK;
    tm_file_unref(job->file);
    job->file = NULL;
    return rc;
}

static tm_rc begin_segment(export *job, int64_t base, tm_error *err) {
    TM_TRY(end_segment(job, err));
    TM_VEC_PUSH(&job->bases, base);
    job->size = 0;
    TM_TRY(log_folder_open(&job->folder, log_numbered(base, UNFINISHED_SUFFIX).text, TM_OPEN_CREATE,
                           &job->file, err));
    return tm_file_truncate(job->file, 0, err);
}

static tm_rc take(void *context, tm_bytes bytes, const wire_batch *batch, tm_error *err) {
    export *job = context;
    int64_t base = job->bases.items[job->bases.count - 1];
    if (job->size > 0 && (job->size + (int64_t)bytes.size > SEGMENT_BYTES ||
                          wire_batch_last_offset(batch) - base > INT32_MAX))
        TM_TRY(begin_segment(job, batch->base_offset, err));
    TM_TRY(tm_file_write(job->file, job->size, bytes, err));
    job->size += (int64_t)bytes.size;
    return TM_OK;
}

/* Kafka rebuilds the indexes, epochs and producers of segments that have no index. */
static tm_rc put_in_place(export *job, tm_error *err) {
    TM_EACH (file, job->before.entries.items, job->before.entries.count) {
        int64_t offset = 0;
        const char *suffix = log_parse_numbered(file->name, &offset);
        if (suffix != NULL ? strcmp(suffix, UNFINISHED_SUFFIX) != 0
                           : strcmp(file->name, LOG_EPOCHS_FILE) == 0)
            TM_TRY(log_folder_remove(&job->folder, file->name, err));
    }
    TM_EACH (base, job->bases.items, job->bases.count) {
        TM_TRY(log_folder_rename(&job->folder, log_numbered(*base, UNFINISHED_SUFFIX).text,
                                 log_numbered(*base, LOG_DATA_SUFFIX).text, err));
    }
    return log_folder_sync(&job->folder, err);
}

static tm_rc copy(cli_args *args, export *job, tm_error *err) {
    const char *source = args->operands.items[0];
    log_transplant_summary summary;
    TM_TRY(check_target(job, err));
    TM_TRY(cli_check_transplant(args, source, &summary, err));
    TM_TRY(begin_segment(job, summary.start_offset, err));
    log_transplant_options options = {source, cli_has(args, &cli_abort_open_option), .sink = take,
                                      .context = job};
    TM_TRY(log_transplant(&options, &summary, err));
    TM_TRY(end_segment(job, err));
    TM_TRY(put_in_place(job, err));
    cli_print_transplant(args, "Exported", job->folder.path, &summary);
    return TM_OK;
}

static tm_rc run(cli_args *args, tm_error *err) {
    export job = {{tm_fs_posix_new(DESCRIPTORS_MAX), tm_strdup(args->operands.items[1])}};
    tm_rc rc = copy(args, &job, err);
    tm_file_unref(job.file);
    TM_VEC_FREE(&job.bases);
    tm_fs_listing_free(&job.before);
    tm_fs_posix_free(job.folder.fs);
    free(job.folder.path);
    if (rc == TM_OK) return TM_OK;
    return tm_wrap(err, "could not export %s", cli_quote(args, args->operands.items[0]));
}

const cli_command cli_log_export = {
    .name = "export",
    .operands = "DIRECTORY KAFKA_DIRECTORY",
    .operand_min = 2,
    .operand_max = 2,
    .summary = "Copies a partition's directory into an empty one of Kafka, at the same offsets.",
    .details = "Create the topic in Kafka first, and stop both brokers. Export to every replica.",
    .examples = CLI_TEXTS("tidemark log export tidemark-data/orders-0 kafka-logs/orders-0"),
    .options = CLI_OPTIONS(&cli_abort_open_option),
    .run = run,
};
