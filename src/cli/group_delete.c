#include "admin/coordinator.h"
#include "admin/groups.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/output.h"
#include "wire/gen/group_admin.h"

static const cli_option if_exists_option = {"if-exists",
                                            .help = "Succeeds if the group is not there."};

static int code_of(const void *answer) {
    const wire_delete_groups_response *response = answer;
    return response->results_count == 1 ? response->results[0].error_code
                                        : WIRE_UNKNOWN_SERVER_ERROR;
}

static tm_rc delete_group(cli_args *args, admin_client *admin, tm_error *err) {
    const char *name = args->operands.items[0];
    admin_group group;
    TM_TRY(admin_group_read(admin, name, &group, err));
    if (!group.exists) {
        if (!cli_has(args, &if_exists_option)) return admin_no_such_group(admin, name, err);
        printf("Group %s does not exist.\n", admin_printable(admin->arena, group.name));
        return TM_OK;
    }
    wire_delete_groups_request request = {&group.name, 1};
    admin_call call = {.api = &wire_delete_groups_api, .version = 2, .request = &request};
    int code = WIRE_NONE;
    tm_rc rc = admin_coordinator_ask(admin, name, &call, code_of, &code, err);
    if (rc == TM_OK && code == WIRE_NON_EMPTY_GROUP) {
        tm_fail(err, TM_BUSY, "it has members");
        rc = tm_hint(err, "Stop its consumers first; `tidemark group describe` names them.");
    } else if (rc == TM_OK && code != WIRE_NONE && code != WIRE_GROUP_ID_NOT_FOUND) {
        rc = admin_refused(admin->arena, code, (tm_str){0}, err);
    }
    if (rc != TM_OK) return tm_wrap(err, "could not delete group %s", cli_quote(args, name));
    printf("Deleted group %s.\n", admin_printable(admin->arena, group.name));
    return TM_OK;
}

const cli_command cli_group_delete = {
    .name = "delete",
    .operands = "GROUP",
    .operand_min = 1,
    .operand_max = 1,
    .summary = "Deletes a group that has no members, and its offsets.",
    .examples = CLI_TEXTS("tidemark group delete billing"),
    .options = CLI_OPTIONS(&if_exists_option, CLI_CLUSTER_OPTIONS, &cli_timeout_option),
    .run_connected = delete_group,
};
