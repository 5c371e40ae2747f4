#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "admin/groups.h"
#include "admin/survey.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/interrupt.h"
#include "cli/output.h"
#include "cli/position.h"
#include "cli/receiver.h"

enum {
    FLUSH_BYTES = 64 << 10,
    WAIT_MS = 50,
    CHECK_MS = 2000,
    STALL_MS = 5000,
    UNTIL_END_MS = 30000
};

/* clang-format off */
static const cli_option from_option = {"from", 'f', "PLACE", "beginning",
    .help = "Where to start in each partition: beginning, end, an offset, -N for the last N, an age such as 15m, or a time such as 2026-01-31T09:00Z."};
static const cli_option from_beginning_option = {"from-beginning", .help = "The same as --from beginning."};
static const cli_option until_end_option = {"until-end", 'e',
    .help = "Stops at the end of what is there now."};
static const cli_option count_option = {"max-messages", 'n', "N", .min = 0, .max = INT64_MAX,
    .help = "Stops after this many records."};
static const cli_option partition_option = {"partition", 'p', "N", .min = 0, .max = INT32_MAX, .repeats = true,
    .help = "Reads only this partition."};
static const cli_option group_option = {"group", 'g', "GROUP",
    .help = "Shares the partitions with the group's other members, and resumes where it left off."};
static const cli_option key_separator_option = {"key-separator", 'K', "TEXT",
    .help = "Prints each key, and TEXT after it. \\t is a tab."};
static const cli_option offsets_option = {"offsets", .help = "Prints each partition and offset."};
static const cli_option timestamps_option = {"timestamps", .help = "Prints each timestamp, in UTC."};
static const cli_option null_option = {"null", .value = "TEXT",
    .help = "What to print for a null key or value. (default: nothing)"};
static const cli_option delimiter_option = {"delimiter", 'd', "TEXT", "\\n",
    .help = "What to print after each record. Takes \\n, \\0 and \\xNN, and may be empty."};
static const cli_option json_option = {"json",
    .help = "Prints each record as a JSON object, with its headers."};
static const cli_option timeout_option = {"timeout-ms", .value = "MS", .min = 1, .max = CLI_TIMEOUT_MS_MAX,
    .help = "Stops after this long without a record, and fails if it was to read more. (default: never, or 30000 with --until-end)"};
/* clang-format on */

static tm_rc read_format(cli_args *args, cli_printer *printer, tm_error *err) {
    const cli_option *text_only[] = {&key_separator_option, &offsets_option, &timestamps_option,
                                     &null_option};
    TM_EACH (option, text_only, TM_COUNT(text_only))
        TM_TRY(cli_at_most_one(args, CLI_OPTIONS(&json_option, *option), err));
    *printer = (cli_printer){.is_json = cli_has(args, &json_option),
                             .shows_offsets = cli_has(args, &offsets_option),
                             .shows_timestamps = cli_has(args, &timestamps_option),
                             .null = tm_str_of(cli_text(args, &null_option)),
                             .is_terminal = isatty(STDOUT_FILENO)};
    TM_TRY(cli_separator(args, &key_separator_option, &printer->key_separator, err));
    return cli_separator(args, &delimiter_option, &printer->delimiter, err);
}

static tm_rc check_group(cli_args *args, const char *group, admin_position from, tm_error *err) {
    if (group == NULL) return TM_OK;
    TM_TRY(cli_at_most_one(args, CLI_OPTIONS(&group_option, &partition_option), err));
    if (group[0] == '\0') return cli_reject(args, &group_option, group, "a name", err);
    if (from.kind == ADMIN_AT_BEGINNING || from.kind == ADMIN_AT_END) return TM_OK;
    cli_reject(args, &from_option, cli_text(args, &from_option), "beginning or end with --group",
               err);
    return tm_hint(err, "`tidemark group reset` moves a group to any place.");
}

static void warn_if_group_resumes(const cli_receiver *receiver) {
    cli_args *args = receiver->args;
    if (!cli_has(args, &from_option) && !cli_has(args, &from_beginning_option)) return;
    admin_client brief = admin_borrow(receiver->admin, &args->arena, CHECK_MS);
    admin_group group;
    tm_error ignored; /* Joining the group reports it. */
    if (admin_group_read(&brief, receiver->group, &group, &ignored) != TM_OK) return;
    TM_EACH (share, group.shares, group.share_count) {
        if (share->committed < 0 || !tm_str_is(share->span.topic, receiver->topic_name)) continue;
        cli_warn("the group resumes at its offsets, and --from counts only where it has none; "
                 "`tidemark group reset` moves it");
        return;
    }
}

static tm_rc start(cli_receiver *receiver, tm_error *err) {
    admin_client *admin = receiver->admin;
    cli_args *args = receiver->args;
    admin_position from;
    TM_TRY(cli_at_most_one(args, CLI_OPTIONS(&from_option, &from_beginning_option), err));
    TM_TRY(cli_position_parse(args, &from_option, &from, err));
    TM_TRY(cli_check_properties(args, err));
    from.committed_only = cli_reads_committed_only(args);
    receiver->committed_only = from.committed_only;
    TM_TRY(check_group(args, receiver->group, from, err));
    TM_TRY(read_format(args, &receiver->printer, err));
    receiver->starts_at_end = from.kind == ADMIN_AT_END;

    const wire_metadata_response_topic *topic = NULL;
    admin_span *spans = NULL;
    size_t count = 0;
    TM_TRY(admin_topic(admin, receiver->topic_name, false, &topic, err));
    receiver->topic_id = topic->topic_id;
    TM_TRY(cli_choose_spans(args, &partition_option, topic, &spans, &count, err));
    if (receiver->group == NULL || receiver->until_end)
        TM_TRY(admin_locate(admin, from, spans, count, err));
    if (receiver->group != NULL) warn_if_group_resumes(receiver);
    cli_interrupts_catch();
    return cli_receiver_open(receiver, spans, count, err);
}

static const char *find_trouble(cli_receiver *receiver) {
    int64_t partition = cli_number(receiver->args, &partition_option, -1);
    if (cli_all(receiver->args, &partition_option).count > 1) partition = -1;
    const char *trouble =
        admin_find_trouble(receiver->admin, receiver->topic_name, (int32_t)partition, 0);
    if (trouble == NULL && !receiver->has_assignment)
        return "the group has assigned no partitions yet; if that lasts, see `tidemark status`";
    return trouble;
}

/* librdkafka waits for ever on a deleted topic, and goes on at the old offsets in a new one. */
static tm_rc check_topic_lives(const cli_receiver *receiver, tm_error *err) {
    tm_arena scratch = {0};
    admin_client brief = admin_borrow(receiver->admin, &scratch, CHECK_MS);
    const wire_metadata_response_topic *topic = NULL;
    tm_rc rc = admin_topic(&brief, receiver->topic_name, false, &topic, err);
    bool is_gone =
        rc == TM_OK ? !tm_uuid_equal(topic->topic_id, receiver->topic_id) : rc == TM_NOT_FOUND;
    tm_arena_free(&scratch);
    if (!is_gone) return TM_OK;
    return tm_fail(err, TM_NOT_FOUND, "topic \"%s\" no longer exists", receiver->topic_name);
}

/* Silence is an answer only from a cluster that could have spoken. */
static tm_rc time_out(cli_receiver *receiver, int64_t taken, int64_t wanted, tm_error *err) {
    const char *trouble = find_trouble(receiver);
    if (trouble == NULL && receiver->until_end) trouble = "the end was not reached";
    if (trouble == NULL && wanted == INT64_MAX) return TM_OK;
    return tm_fail(err, TM_IO, "timed out after %" PRId64 " record%s: %s", taken,
                   admin_plural(taken), trouble != NULL ? trouble : "no more came");
}

static tm_rc print_records(cli_receiver *receiver, tm_error *err) {
    cli_args *args = receiver->args;
    int64_t wanted = cli_number(args, &count_option, INT64_MAX);
    int64_t patience_ms =
        cli_number(args, &timeout_option, receiver->until_end ? UNTIL_END_MS : TM_NEVER);
    int64_t taken = 0;
    int64_t quiet_from_ms = TM_NEVER;
    int64_t checked_ms = admin_now_ms();
    bool has_looked = false;
    cli_received last = CLI_RECEIVED_OTHER;
    while (taken < wanted && !cli_receiver_is_done(receiver) && receiver->output_errno == 0) {
        if (cli_interrupts() > 0) {
            if (receiver->until_end || wanted != INT64_MAX)
                args->exit_status = cli_interrupt_status();
            break;
        }
        TM_TRY(cli_receiver_step(receiver, last == CLI_RECEIVED_NOTHING ? WAIT_MS : 0, &last, err));
        if (last == CLI_RECEIVED_RECORD) {
            taken++;
            quiet_from_ms = TM_NEVER;
            has_looked = false;
            if (receiver->printer.pending.size >= FLUSH_BYTES) cli_receiver_flush(receiver);
        }
        if (last != CLI_RECEIVED_NOTHING) continue;
        cli_receiver_flush(receiver);
        if (cli_printer_has_lost_reader()) receiver->output_errno = EPIPE;
        quiet_from_ms = tm_min(quiet_from_ms, admin_now_ms());
        int64_t quiet_ms = admin_now_ms() - quiet_from_ms;
        if (quiet_ms >= patience_ms) return time_out(receiver, taken, wanted, err);
        if (tm_min(quiet_ms, admin_now_ms() - checked_ms) >= CHECK_MS) {
            TM_TRY(check_topic_lives(receiver, err));
            checked_ms = admin_now_ms();
        }
        if (quiet_ms >= STALL_MS && !has_looked) {
            has_looked = true;
            const char *trouble = find_trouble(receiver);
            if (trouble != NULL) cli_warn("still trying: %s", trouble);
        }
    }
    return TM_OK;
}

static tm_rc consume(cli_args *args, admin_client *admin, tm_error *err) {
    cli_receiver receiver = {.args = args,
                             .admin = admin,
                             .topic_name = args->operands.items[0],
                             .group = cli_text(args, &group_option),
                             .until_end = cli_has(args, &until_end_option)};
    tm_rc rc = start(&receiver, err);
    if (rc == TM_OK) rc = print_records(&receiver, err);
    cli_receiver_flush(&receiver);
    if (receiver.output_errno == EINTR) {
        args->exit_status = cli_interrupt_status();
    } else if (rc == TM_OK && receiver.output_errno != 0) {
        rc = cli_output_failed(args, receiver.output_errno, err);
    }
    return cli_receiver_close(&receiver, rc, err);
}

const cli_command cli_consume = {
    .name = "consume",
    .operands = "TOPIC",
    .operand_min = 1,
    .operand_max = 1,
    .summary = "Prints a topic's records, and waits for more until Ctrl-C.",
    .details = "A pipe or a file gets their exact bytes. On a terminal, control characters are "
               "shown as \\xNN. Records are in order within each partition.",
    .examples = CLI_TEXTS(
        "tidemark consume greetings", "tidemark consume logs --until-end > copy.log",
        "tidemark consume orders --from -10 --json", "tidemark consume orders --group billing"),
    .options = CLI_OPTIONS(&from_option, &from_beginning_option, &until_end_option, &count_option,
                           &partition_option, &group_option, &cli_isolation_option,
                           &key_separator_option, &offsets_option, &timestamps_option, &null_option,
                           &delimiter_option, &json_option, CLI_CLUSTER_OPTIONS, &timeout_option,
                           &cli_request_timeout_option, &cli_property_option),
    .run_connected = consume,
};
