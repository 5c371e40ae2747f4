#include "admin/coordinator.h"
#include "admin/groups.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/output.h"
#include "cli/position.h"
#include "wire/gen/group_offsets.h"

/* clang-format off */
static const cli_option to_option = {"to", .value = "PLACE",
    .help = "beginning, end, an offset, -N for the last N, an age such as 15m, or a time such as 2026-01-31T09:00Z."};
static const cli_option topic_option = {"topic", 't', "TOPIC",
    .help = "Moves only in this topic, and may start a new group there. (default: wherever the group has an offset)"};
static const cli_option partition_option = {"partition", 'p', "N", .min = 0, .max = INT32_MAX, .repeats = true,
    .help = "Moves only in this partition of the topic."};
static const cli_option execute_option = {"execute", .help = "Makes the change. Without it, only shows it."};
/* clang-format on */

typedef struct {
    admin_group group;
    admin_span *spans;
    size_t count;
} reset;

static tm_rc choose_spans(cli_args *args, admin_client *admin, reset *r, tm_error *err) {
    const char *topic_name = cli_text(args, &topic_option);
    if (topic_name != NULL) {
        const wire_metadata_response_topic *topic = NULL;
        TM_TRY(admin_topic(admin, topic_name, false, &topic, err));
        return cli_choose_spans(args, &partition_option, topic, &r->spans, &r->count, err);
    }
    if (!r->group.exists) return admin_no_such_group(admin, args->operands.items[0], err);
    r->spans = TM_ARENA_NEW(admin->arena, admin_span, r->group.share_count);
    TM_EACH (share, r->group.shares, r->group.share_count) r->spans[r->count++] = share->span;
    if (r->count > 0) return TM_OK;
    tm_fail(err, TM_NOT_FOUND, "the group has no offsets");
    return tm_hint(err, "Name a topic with --topic.");
}

static int code_of(const void *answer) {
    const wire_offset_commit_response *response = answer;
    TM_EACH (topic, response->topics, response->topics_count) {
        TM_EACH (partition, topic->partitions, topic->partitions_count) {
            if (partition->error_code != WIRE_NONE) return partition->error_code;
        }
    }
    return WIRE_NONE;
}

static tm_rc refuse_active(tm_error *err) {
    tm_fail(err, TM_BUSY, "the group has members, which would overwrite the new offsets");
    return tm_hint(err, "Stop its consumers first; `tidemark group describe` names them.");
}

static tm_rc commit(admin_client *admin, const char *name, const reset *r, tm_error *err) {
    wire_offset_commit_request request = wire_offset_commit_request_defaults;
    request.group_id = r->group.name;
    request.topics = WIRE_NEW(admin->arena, wire_offset_commit_topic, r->count);
    wire_offset_commit_partition *next =
        WIRE_NEW(admin->arena, wire_offset_commit_partition, r->count);
    TM_EACH (span, r->spans, r->count) {
        if (span == r->spans || !tm_str_equal(span->topic, span[-1].topic))
            request.topics[request.topics_count++] = (wire_offset_commit_topic){span->topic, next};
        request.topics[request.topics_count - 1].partitions_count++;
        next->partition_index = span->partition;
        next++->committed_offset = span->offset;
    }
    admin_call call = {.api = &wire_offset_commit_api, .version = 9, .request = &request};
    int code = WIRE_NONE;
    TM_TRY(admin_coordinator_ask(admin, name, &call, code_of, &code, err));
    if (code == WIRE_UNKNOWN_MEMBER_ID) return refuse_active(err);
    return code == WIRE_NONE ? TM_OK : admin_refused(admin->arena, code, (tm_str){0}, err);
}

static json_t *describe(const reset *r, bool executed) {
    json_t *partitions = json_array();
    TM_EACH (span, r->spans, r->count) {
        const admin_share *old = r->group.share_count == 0
                                     ? NULL
                                     : bsearch(span, r->group.shares, r->group.share_count,
                                               sizeof *old, admin_span_compare);
        json_array_append_new(partitions,
                              json_pack("{so si so so so}", "topic", admin_json_text(span->topic),
                                        "partition", span->partition, "from",
                                        admin_json_offset(old != NULL ? old->committed : -1), "to",
                                        admin_json_offset(span->offset), "lag",
                                        admin_json_offset(span->end - span->offset)));
    }
    return json_pack("{so sb so}", "name", admin_json_text(r->group.name), "executed", executed,
                     "partitions", partitions);
}

static void print_text(cli_args *args, const json_t *report) {
    cli_print_table(&args->arena, json_object_get(report, "partitions"),
                    CLI_TEXTS("TOPIC", "topic", "PARTITION", "partition", "FROM", "from", "TO",
                              "to", "LAG", "lag"));
    puts(cli_has(args, &execute_option)
             ? "\nThe group will go on from there."
             : "\nNothing has changed: add --execute to move the group.");
}

static tm_rc run(cli_args *args, admin_client *admin, tm_error *err) {
    const char *name = args->operands.items[0];
    if (!cli_has(args, &to_option)) return tm_fail(err, TM_INVALID, "--to is missing");
    if (cli_has(args, &partition_option) && !cli_has(args, &topic_option))
        return tm_fail(err, TM_INVALID, "--partition needs --topic");
    admin_position to;
    reset r = {0};
    TM_TRY(cli_position_parse(args, &to_option, &to, err));
    TM_TRY(admin_group_read(admin, name, &r.group, err));
    bool executes = cli_has(args, &execute_option);
    if (executes && r.group.member_count > 0) return refuse_active(err);
    TM_TRY(choose_spans(args, admin, &r, err));
    TM_TRY(admin_locate(admin, to, r.spans, r.count, err));
    if (executes && commit(admin, name, &r, err) != TM_OK)
        return tm_wrap(err, "could not reset group %s", cli_quote(args, name));
    cli_print(args, describe(&r, executes), print_text);
    return TM_OK;
}

const cli_command cli_group_reset = {
    .name = "reset",
    .operands = "GROUP",
    .operand_min = 1,
    .operand_max = 1,
    .summary = "Moves a group that has no members, so that it reads again or skips ahead.",
    .examples = CLI_TEXTS("tidemark group reset billing --to 2h",
                          "tidemark group reset billing --topic orders --to beginning --execute"),
    .options = CLI_OPTIONS(&to_option, &topic_option, &partition_option, &execute_option,
                           &cli_json_option, CLI_CLUSTER_OPTIONS, &cli_timeout_option),
    .run_connected = run,
};
