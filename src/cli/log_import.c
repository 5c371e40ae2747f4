#include <errno.h>

#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/transplant.h"
#include "config/text.h"
#include "meta/topic_name.h"
#include "wire/gen/import_batches.h"

enum { REQUEST_BYTES = 4 << 20, ATTEMPT_MS = 10 * 1000 };

static const cli_option topic_option = {
    "topic", .value = "NAME",
    .help = "The topic to import into. (default: the one that the directory is named for)"};
static const cli_option dry_run_option = {"dry-run", .help = "Checks, and imports nothing."};

typedef struct {
    cli_args *args;
    admin_client *admin;
    const char *path, *topic;
    int32_t partition;
    log_transplant_summary summary;
    tm_buf waiting;
    int64_t sent_end, waiting_end;
} import;

static tm_rc read_name(import *job, tm_error *err) {
    char *real = realpath(job->path, NULL);
    if (real == NULL) return tm_fail_errno(err, errno, "could not open it");
    const char *name = tm_arena_str(&job->args->arena, tm_str_of(strrchr(real, '/') + 1)).data;
    free(real);
    const char *dash = strrchr(name, '-');
    int64_t partition = 0;
    if (dash == NULL || !config_parse_integer(tm_str_of(dash + 1), 0, INT32_MAX, &partition))
        return tm_fail(err, TM_INVALID, "its name is not TOPIC-PARTITION, such as orders-0");
    tm_str own = tm_arena_str(&job->args->arena, (tm_str){name, (size_t)(dash - name)});
    job->partition = (int32_t)partition;
    job->topic = cli_has(job->args, &topic_option) ? cli_text(job->args, &topic_option) : own.data;
    TM_TRY(meta_topic_name_check(tm_str_of(job->topic), err));
    if (!meta_topic_is_internal(tm_str_of(job->topic))) return TM_OK;
    tm_fail(err, TM_INVALID, "%s is an internal topic", job->topic);
    return tm_hint(err, "Set a group's offsets with `tidemark group reset`.");
}

static tm_rc find_leader(const import *job, admin_client *admin, int32_t *leader, tm_error *err) {
    const wire_metadata_response_topic *topic = NULL;
    if (admin_topic(admin, job->topic, false, &topic, err) != TM_OK) {
        if (err->code != TM_NOT_FOUND) return err->code;
        return tm_hint(err, "Create it first, with the partitions and settings that it had.");
    }
    if (job->partition >= topic->partitions_count) {
        return tm_fail(err, TM_NOT_FOUND, "topic %s has no partition %d: the last is %d",
                       job->topic, job->partition, topic->partitions_count - 1);
    }
    *leader = topic->partitions[job->partition].leader_id;
    return TM_OK;
}

static bool is_passing(int code) {
    return code == WIRE_NOT_LEADER_OR_FOLLOWER || code == WIRE_UNKNOWN_TOPIC_OR_PARTITION ||
           code == WIRE_REQUEST_TIMED_OUT || code == WIRE_OFFSET_NOT_AVAILABLE ||
           code == WIRE_NOT_ENOUGH_REPLICAS || code == WIRE_NOT_ENOUGH_REPLICAS_AFTER_APPEND;
}

static tm_rc refuse_other_records(const import *job, tm_error *err) {
    tm_fail(err, TM_EXISTS, "%s-%d holds other records", job->topic, job->partition);
    return tm_hint(err, "Import into a new topic, before any client writes to it.");
}

static tm_rc deliver(const import *job, admin_client *admin, tm_error *err) {
    wire_import_batches_request request = {tm_str_of(job->topic), job->partition,
                                           job->sent_end,         job->summary.start_offset,
                                           ATTEMPT_MS * 9 / 10,   tm_buf_bytes(&job->waiting)};
    do {
        admin_call call = {.api = &wire_import_batches_api, .request = &request};
        int32_t leader = -1;
        TM_TRY(find_leader(job, admin, &leader, err));
        tm_fail(err, TM_IO, "%s-%d has no leader", job->topic, job->partition);
        if (!admin_live_broker(admin, leader, &call.to) ||
            admin_ask(admin, &call, ATTEMPT_MS, err) != TM_OK)
            continue;
        const wire_import_batches_response *response = call.response;
        if (response->error_code == WIRE_NONE) return TM_OK;
        if (response->error_code == WIRE_OFFSET_OUT_OF_RANGE) return refuse_other_records(job, err);
        admin_refused(admin->arena, response->error_code, response->error_message, err);
        if (!is_passing(response->error_code)) break;
    } while (admin_may_retry(admin));
    return tm_hint(err, "Run the command again to go on where it stopped.");
}

static tm_rc send_waiting(import *job, tm_error *err) {
    tm_arena scratch = {0};
    admin_client admin = cli_renew(job->args, job->admin, &scratch);
    tm_rc rc = deliver(job, &admin, err);
    tm_arena_free(&scratch);
    job->waiting.size = 0;
    job->sent_end = job->waiting_end;
    return rc;
}

static tm_rc take(void *context, tm_bytes bytes, const wire_batch *batch, tm_error *err) {
    import *job = context;
    if (job->waiting.size > 0 && job->waiting.size + bytes.size > REQUEST_BYTES)
        TM_TRY(send_waiting(job, err));
    tm_buf_append(&job->waiting, bytes.data, bytes.size);
    job->waiting_end = wire_batch_end_offset(batch);
    return TM_OK;
}

static tm_rc check(import *job, tm_error *err) {
    TM_TRY(read_name(job, err));
    tm_arena scratch = {0};
    admin_client admin = cli_renew(job->args, job->admin, &scratch);
    int32_t leader = -1;
    tm_rc rc = find_leader(job, &admin, &leader, err);
    tm_arena_free(&scratch);
    return rc == TM_OK ? cli_check_transplant(job->args, job->path, &job->summary, err) : rc;
}

static tm_rc send_all(import *job, tm_error *err) {
    log_transplant_options options = {job->path, cli_has(job->args, &cli_abort_open_option),
                                      .from_zero = true, .sink = take, .context = job};
    log_transplant_summary sent;
    tm_rc rc = log_transplant(&options, &sent, err);
    if (rc == TM_OK && job->waiting.size > 0) rc = send_waiting(job, err);
    if (rc == TM_OK) rc = send_waiting(job, err); /* With no batches, it sets the log start. */
    tm_buf_free(&job->waiting);
    return rc;
}

static tm_rc run(cli_args *args, admin_client *admin, tm_error *err) {
    size_t count = args->operands.count;
    bool is_dry = cli_has(args, &dry_run_option);
    import *jobs = TM_ARENA_NEW(&args->arena, import, count);
    TM_EACH (job, jobs, count) {
        *job = (import){args, admin, args->operands.items[job - jobs]};
        if (check(job, err) != TM_OK)
            return tm_wrap(err, "could not import %s", cli_quote(args, job->path));
    }
    TM_EACH (job, jobs, count) {
        if (!is_dry && send_all(job, err) != TM_OK)
            return tm_wrap(err, "could not import %s", cli_quote(args, job->path));
        tm_str target = tm_arena_format(&args->arena, "%s-%d", job->topic, job->partition);
        cli_print_transplant(args, is_dry ? "Would import" : "Imported", target.data,
                             &job->summary);
        (void)fflush(stdout);
    }
    return TM_OK;
}

const cli_command cli_log_import = {
    .name = "import",
    .operands = "DIRECTORY...",
    .operand_min = 1,
    .operand_max = SIZE_MAX,
    .summary = "Copies partition directories of Kafka into a new topic, at the same offsets.",
    .details = "Create the topic first, and stop the broker that owns the directories. They are "
               "only read. If the command is interrupted, run it again.",
    .examples = CLI_TEXTS("tidemark log import kafka-logs/orders-*"),
    .options = CLI_OPTIONS(&topic_option, &cli_abort_open_option, &dry_run_option,
                           CLI_CLUSTER_OPTIONS, &cli_timeout_option),
    .run_connected = run,
};
