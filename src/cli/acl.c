/* The `acl` commands. Each prints the ACLs that it found, added or removed. */
#include "admin/acls.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/output.h"
#include "config/text.h"

enum {
    PRODUCER_ON_TOPIC = ACL_BIT(ACL_WRITE) | ACL_BIT(ACL_DESCRIBE) | ACL_BIT(ACL_CREATE),
    PRODUCER_ON_ID = ACL_BIT(ACL_WRITE) | ACL_BIT(ACL_DESCRIBE),
    CONSUMER_ON_TOPIC = ACL_BIT(ACL_READ) | ACL_BIT(ACL_DESCRIBE),
    CONSUMER_ON_GROUP = ACL_BIT(ACL_READ),
};

/* clang-format off */
static const cli_option
    allow_option = {"allow", .value = "PRINCIPAL", .repeats = true,
                    .help = "Who is allowed, such as User:alice, or 'User:*' for everyone."},
    deny_option = {"deny", .value = "PRINCIPAL", .repeats = true,
                   .help = "Who is denied, whatever else allows it."},
    principal_option = {"principal", .value = "PRINCIPAL", .help = "Only the ACLs that name it."},
    host_option = {"host", .value = "ADDRESS", .repeats = true,
                   .help = "Only from this IP address or network, such as 10.1.0.0/16."},
    operation_option = {"operation", .value = "OPERATION", .repeats = true,
                        .choices = acl_operation_names + ACL_ALL, .help = "What may be done."},
    producer_option = {"producer", .help = "Write, Describe and Create on the topics; Write and "
                                           "Describe on the transactional ids."},
    consumer_option = {"consumer", .help = "Read and Describe on the topics; Read on the groups."},
    topic_option = {"topic", .value = "NAME", .repeats = true, .help = "A topic, or '*' for all."},
    group_option = {"group", .value = "NAME", .repeats = true, .help = "A group, or '*' for all."},
    id_option = {"transactional-id", .value = "NAME", .repeats = true,
                 .help = "A transactional id, or '*' for all."},
    cluster_option = {"cluster", .help = "The cluster itself."},
    prefixed_option = {"prefixed", .help = "Each name stands for all that begin with it."},
    if_exists_option = {"if-exists", .help = "Succeeds if there is no such ACL."};
/* clang-format on */

static acl_resource resource_of(const cli_option *option) {
    if (option == &topic_option) return ACL_TOPIC;
    if (option == &group_option) return ACL_GROUP;
    if (option == &id_option) return ACL_TRANSACTIONAL_ID;
    return option == &cluster_option ? ACL_CLUSTER : 0;
}

static bool names_a_resource(const cli_args *args) {
    TM_EACH (given, args->given.items, args->given.count) {
        if (resource_of(given->option) != 0) return true;
    }
    return false;
}

static acl_scope scope_of(const cli_given *given, acl_pattern pattern) {
    if (given->option == &cluster_option && pattern == ACL_PREFIXED) pattern = ACL_LITERAL;
    return (acl_scope){(int)resource_of(given->option), (int)pattern,
                       tm_str_of(given->text != NULL ? given->text : ACL_CLUSTER_NAME)};
}

/* Refuses what a broker would store but never match. A removal must be able to name that too. */
static tm_rc check_value(cli_args *args, const cli_given *given, tm_error *err) {
    const cli_option *option = given->option;
    tm_str text = tm_str_of(given->text);
    if ((option == &allow_option || option == &deny_option) &&
        (!config_starts_with(text, "User:") || tm_str_is(text, "User:")))
        return cli_reject(args, option, given->text, "a principal such as User:alice", err);
    if (option == &host_option && !tm_str_is(text, ACL_WILDCARD) &&
        acl_network_parse(text).size == 0)
        return cli_reject(args, option, given->text, "an IP address, ADDRESS/BITS or *", err);
    if (resource_of(option) == 0 || given->text == NULL) return TM_OK;
    if (text.size == 0) return cli_reject(args, option, given->text, "a name", err);
    bool is_wildcard = tm_str_is(text, ACL_WILDCARD) && !cli_has(args, &prefixed_option);
    if (option != &topic_option || is_wildcard || strchr(given->text, '*') == NULL) return TM_OK;
    cli_reject(args, option, given->text, "a name, or * alone", err);
    return tm_hint(err, "For names that begin alike, give their beginning and --prefixed.");
}

static tm_rc check_shortcuts(const cli_args *args, tm_error *err) {
    bool produces = cli_has(args, &producer_option), consumes = cli_has(args, &consumer_option);
    if (produces && !cli_has(args, &topic_option))
        return tm_fail(err, TM_INVALID, "--producer needs --topic");
    if (consumes && !(cli_has(args, &topic_option) && cli_has(args, &group_option)))
        return tm_fail(err, TM_INVALID, "--consumer needs --topic and --group");
    TM_TRY(cli_at_most_one(args, CLI_OPTIONS(&producer_option, &operation_option), err));
    return cli_at_most_one(args, CLI_OPTIONS(&consumer_option, &operation_option), err);
}

static acl_operations chosen_operations(const cli_args *args, int resource) {
    unsigned chosen = 0;
    if (cli_has(args, &producer_option) && resource == ACL_TOPIC) chosen |= PRODUCER_ON_TOPIC;
    if (cli_has(args, &producer_option) && resource == ACL_TRANSACTIONAL_ID)
        chosen |= PRODUCER_ON_ID;
    if (cli_has(args, &consumer_option) && resource == ACL_TOPIC) chosen |= CONSUMER_ON_TOPIC;
    if (cli_has(args, &consumer_option) && resource == ACL_GROUP) chosen |= CONSUMER_ON_GROUP;
    TM_EACH (given, args->given.items, args->given.count) {
        if (given->option != &operation_option) continue;
        for (int operation = ACL_ALL; acl_operation_names[operation] != NULL; operation++) {
            if (config_is_word(tm_str_of(given->text), acl_operation_names[operation]))
                chosen |= ACL_BIT(operation);
        }
    }
    return (acl_operations)chosen;
}

/* The ACLs to add, or the filters of a removal, where what is not given is left open. */
typedef struct {
    cli_args *args;
    bool adds;
    admin_acls acls;
} plan;

static void plan_hosts(plan *p, acl_binding acl) {
    cli_texts hosts = cli_all(p->args, &host_option);
    acl.scope.host = tm_str_of(p->adds ? ACL_WILDCARD : NULL);
    if (hosts.count == 0) TM_VEC_PUSH(&p->acls, acl);
    TM_EACH (host, hosts.items, hosts.count) {
        acl.scope.host = tm_str_of(*host);
        TM_VEC_PUSH(&p->acls, acl);
    }
}

static void plan_principals(plan *p, acl_binding acl) {
    bool is_named = false;
    TM_EACH (given, p->args->given.items, p->args->given.count) {
        if (given->option != &allow_option && given->option != &deny_option) continue;
        acl.scope.principal = tm_str_of(given->text);
        acl.permission = given->option == &allow_option ? ACL_ALLOW : ACL_DENY;
        plan_hosts(p, acl);
        is_named = true;
    }
    if (!is_named) plan_hosts(p, acl);
}

static tm_rc plan_resource(plan *p, acl_scope scope, tm_error *err) {
    const char *type = acl_resource_names[scope.resource];
    unsigned operations = chosen_operations(p->args, scope.resource);
    if (cli_has(p->args, &producer_option) || cli_has(p->args, &consumer_option)) {
        if (operations == 0)
            return tm_fail(err, TM_INVALID, "the shortcut has no operation on a %s", type);
    } else if (operations == 0) {
        if (p->adds) return tm_fail(err, TM_INVALID, "give --operation, --producer or --consumer");
        operations = ACL_BIT(ACL_ANY);
    }
    for (; operations != 0; operations &= operations - 1) {
        int operation = __builtin_ctz(operations);
        if (p->adds && operation != ACL_ALL &&
            (acl_operations_of((acl_resource)scope.resource) & ACL_BIT(operation)) == 0) {
            return tm_fail(err, TM_INVALID, "%s is not an operation on a %s",
                           acl_operation_names[operation], type);
        }
        plan_principals(p, (acl_binding){scope, operation, ACL_ANY});
    }
    return TM_OK;
}

static tm_rc make_plan(plan *p, tm_error *err) {
    cli_args *args = p->args;
    bool has_resource = names_a_resource(args), is_prefixed = cli_has(args, &prefixed_option);
    bool has_principal = cli_has(args, &allow_option) || cli_has(args, &deny_option);
    TM_TRY(check_shortcuts(args, err));
    if (!has_principal && (p->adds || !has_resource))
        return tm_fail(err, TM_INVALID, "give --allow or --deny%s",
                       p->adds ? "" : ", or a resource");
    if (!has_resource && p->adds)
        return tm_fail(err, TM_INVALID, "give --topic, --group, --transactional-id or --cluster");
    if (!has_resource)
        return plan_resource(p, (acl_scope){ACL_ANY, is_prefixed ? ACL_PREFIXED : ACL_ANY}, err);
    TM_EACH (given, args->given.items, args->given.count) {
        if (p->adds) TM_TRY(check_value(args, given, err));
        if (resource_of(given->option) != 0)
            TM_TRY(
                plan_resource(p, scope_of(given, is_prefixed ? ACL_PREFIXED : ACL_LITERAL), err));
    }
    return TM_OK;
}

static void print_text(cli_args *args, const json_t *report) {
    const json_t *acls = json_object_get(report, "acls");
    if (json_array_size(acls) == 0) {
        fputs("There are no such ACLs.\n", stderr);
        return;
    }
    cli_print_table(&args->arena, acls,
                    CLI_TEXTS("RESOURCE", "resource_type", "PATTERN", "pattern_type", "NAME",
                              "name", "PRINCIPAL", "principal", "HOST", "host", "OPERATION",
                              "operation", "PERMISSION", "permission"));
}

static tm_rc list(cli_args *args, admin_client *admin, tm_error *err) {
    acl_binding filter = {{ACL_ANY, ACL_ANY}, ACL_ANY, ACL_ANY};
    tm_str principal = filter.scope.principal = tm_str_of(cli_text(args, &principal_option));
    admin_acls found = {0};
    tm_rc rc = names_a_resource(args) ? TM_OK : admin_find_acls(admin, &filter, &found, err);
    TM_EACH (given, args->given.items, args->given.count) {
        if (rc != TM_OK || resource_of(given->option) == 0) continue;
        filter.scope = scope_of(given, ACL_MATCH);
        filter.scope.principal = principal;
        rc = admin_find_acls(admin, &filter, &found, err);
    }
    if (rc == TM_OK) cli_print(args, admin_report_acls(&found), print_text);
    TM_VEC_FREE(&found);
    return rc == TM_OK ? TM_OK : tm_wrap(err, "could not list the ACLs");
}

static tm_rc add(cli_args *args, admin_client *admin, tm_error *err) {
    plan p = {args, .adds = true};
    tm_rc rc = make_plan(&p, err);
    if (rc == TM_OK && admin_create_acls(admin, &p.acls, err) != TM_OK)
        rc = tm_wrap(err, "could not add the ACLs");
    if (rc == TM_OK) cli_print(args, admin_report_acls(&p.acls), print_text);
    TM_VEC_FREE(&p.acls);
    return rc;
}

static tm_rc remove_acls(cli_args *args, admin_client *admin, tm_error *err) {
    plan p = {args};
    admin_acls removed = {0};
    tm_rc rc = make_plan(&p, err);
    if (rc == TM_OK && admin_delete_acls(admin, &p.acls, &removed, err) != TM_OK)
        rc = tm_wrap(err, "could not remove the ACLs");
    if (rc == TM_OK && removed.count == 0 && !cli_has(args, &if_exists_option)) {
        tm_fail(err, TM_NOT_FOUND, "there is no such ACL");
        rc = tm_hint(err, "`tidemark acl list` shows them; a prefixed one needs --prefixed.");
    }
    if (rc == TM_OK || removed.count > 0) cli_print(args, admin_report_acls(&removed), print_text);
    TM_VEC_FREE(&p.acls);
    TM_VEC_FREE(&removed);
    return rc;
}

#define RESOURCE_OPTIONS &topic_option, &group_option, &id_option, &cluster_option
#define CHANGE_OPTIONS                                                                             \
    &allow_option, &deny_option, &producer_option, &consumer_option, &operation_option,            \
        RESOURCE_OPTIONS, &prefixed_option, &host_option
#define USUAL_OPTIONS &cli_json_option, CLI_CLUSTER_OPTIONS, &cli_timeout_option

const cli_command cli_acl_list = {
    .name = "list",
    .summary = "Lists the ACLs.",
    .details = "Given a resource, it lists those that apply to it, by prefix and wildcard too.",
    .examples = CLI_TEXTS("tidemark acl list --topic orders",
                          "tidemark acl list --principal User:alice --json"),
    .options = CLI_OPTIONS(&principal_option, RESOURCE_OPTIONS, USUAL_OPTIONS),
    .run_connected = list,
};

const cli_command cli_acl_add = {
    .name = "add",
    .summary = "Adds an ACL for each principal, resource, operation and host that is given.",
    .examples = CLI_TEXTS(
        "tidemark acl add --allow User:alice --producer --topic orders",
        "tidemark acl add --allow User:bob --consumer --topic shop. --group billing --prefixed",
        "tidemark acl add --deny 'User:*' --operation Delete --topic '*'"),
    .options = CLI_OPTIONS(CHANGE_OPTIONS, USUAL_OPTIONS),
    .run_connected = add,
};

const cli_command cli_acl_remove = {
    .name = "remove",
    .summary = "Removes what `acl add` adds with the same options.",
    .details = "What is left out stands for any: with no --operation, ACLs of every operation go.",
    .examples = CLI_TEXTS("tidemark acl remove --allow User:alice --producer --topic orders",
                          "tidemark acl remove --allow User:bob"),
    .options = CLI_OPTIONS(CHANGE_OPTIONS, &if_exists_option, USUAL_OPTIONS),
    .run_connected = remove_acls,
};
