#include "cli/local_plan.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/output.h"
#include "config/environment.h"
#include "config/properties.h"
#include "config/server.h"
#include "config/text.h"

enum { OWN_SETTINGS_MAX = 6 };

static tm_str name_of(const char *override) {
    return config_trim((tm_str){override, strcspn(override, "=")});
}

/* Each node's file gets what the variables say, and no node inherits them, since they would win
 * over that file. */
static void move_variables_to_overrides(cli_local_plan *plan, const config_server *config,
                                        tm_arena *arena) {
    const char **items = TM_ARENA_NEW(arena, const char *, config->property_count);
    plan->overrides = (cli_texts){items, 0};
    TM_EACH (given, config->properties, config->property_count) {
        if (given->is_variable) unsetenv(given->where);
        if (given !=
            config_properties_find(config->properties, config->property_count, given->name.data))
            continue;
        items[plan->overrides.count++] =
            tm_arena_format(arena, "%s=%s", given->name.data, given->value.data).data;
    }
}

static tm_rc check_overrides(cli_local_plan *plan, tm_arena *arena, tm_error *err) {
    static const char *const own[] = {"node.id",
                                      "broker.id",
                                      "process.roles",
                                      "listeners",
                                      "advertised.listeners",
                                      "controller.listener.names",
                                      "controller.quorum.voters",
                                      "controller.quorum.bootstrap.servers",
                                      "log.dirs",
                                      "log.dir",
                                      "metadata.log.dir"};
    TM_EACH (override, plan->overrides.items, plan->overrides.count) {
        tm_str name = name_of(*override);
        TM_EACH (reserved, own, TM_COUNT(own)) {
            if (!tm_str_is(name, *reserved)) continue;
            tm_fail(err, TM_INVALID,
                    "--override cannot set %s, which this command sets for each node", *reserved);
            return tm_hint(
                err, "Use --nodes, --port and --dir, or run each node with `tidemark serve`.");
        }
    }
    TM_EACH (reserved, own, TM_COUNT(own)) {
        const char *variable = config_variable_name(*reserved, arena);
        if (getenv(variable) == NULL) continue;
        cli_warn("%s has no effect: this command sets %s for each node", variable, *reserved);
        unsetenv(variable);
    }
    TM_TRY(config_server_load_with_environment(NULL, environ, plan->overrides.items,
                                               plan->overrides.count, &plan->config, err));
    const config_server *config = plan->config;
    move_variables_to_overrides(plan, config, arena);
    TM_EACH (warning, config->warnings, config->warning_count) cli_warn("%s", *warning);
    plan->http =
        (config_address){tm_arena_str(arena, tm_str_of(config->http.host)).data, config->http.port};
    plan->http_is_default = config->http.is_default;
    if (plan->http_is_default)
        plan->http.port = plan->first_port != 0 ? plan->first_port + CLI_HTTP_PORT_GAP : 0;
    return TM_OK;
}

/* Binds *port, or any if that is zero. The socket stays open so that no port is given twice. */
static tm_rc claim_port(uint16_t *port, int *claim, tm_error *err) {
    struct sockaddr_in address = {AF_INET, htons(*port), {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int reuse = *port != 0;
    *claim = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (*claim < 0 || setsockopt(*claim, SOL_SOCKET, SO_REUSEADDR, &reuse, sizeof reuse) != 0 ||
        bind(*claim, (struct sockaddr *)&address, size) != 0 ||
        getsockname(*claim, (struct sockaddr *)&address, &size) != 0) {
        tm_fail_errno(err, errno, "could not use port %u", *port);
        return tm_hint(err, "Choose other ports with --port; 0 takes any that are free.");
    }
    *port = ntohs(address.sin_port);
    return TM_OK;
}

/* Each node's counts up from the first's. A default that is taken gives way to any free port. */
static tm_rc choose_http_port(cli_local_plan *plan, size_t index, int *claim, tm_arena *arena,
                              tm_error *err) {
    *claim = -1;
    if (plan->http.host == NULL) return TM_OK;
    uint16_t port = plan->http.port != 0 ? (uint16_t)(plan->http.port + index) : 0;
    tm_rc rc = claim_port(&port, claim, err);
    if (rc != TM_OK && plan->http_is_default) {
        close(*claim);
        port = 0;
        rc = claim_port(&port, claim, err);
    }
    if (rc != TM_OK) return tm_hint(err, "Choose another in http.listener; port 0 takes any.");
    plan->nodes[index].http_address = config_address_format(arena, plan->http.host, port);
    return TM_OK;
}

static tm_rc choose_ports(cli_local_plan *plan, tm_arena *arena, tm_error *err) {
    int claims[3 * CLI_LOCAL_NODES_MAX];
    size_t claimed = 0;
    tm_rc rc = TM_OK;
    for (size_t i = 0; i < plan->count && rc == TM_OK; i++) {
        cli_local_node *node = &plan->nodes[i];
        if (plan->first_port != 0) node->port = (uint16_t)(plan->first_port + i);
        rc = claim_port(&node->port, &claims[claimed++], err);
        if (rc != TM_OK || i >= CLI_LOCAL_VOTERS_MAX) continue;
        if (plan->first_port != 0) node->controller_port = node->port + CLI_CONTROLLER_PORT_GAP;
        rc = claim_port(&node->controller_port, &claims[claimed++], err);
    }
    for (size_t i = 0; i < plan->count && rc == TM_OK; i++)
        rc = choose_http_port(plan, i, &claims[claimed++], arena, err);
    TM_EACH (claim, claims, claimed) {
        if (*claim >= 0) close(*claim);
    }
    return rc;
}

static bool make_directories(char *path) {
    for (char *slash = path; *slash != '\0' && (slash = strchr(slash + 1, '/')) != NULL;) {
        *slash = '\0';
        (void)mkdir(path, 0777); /* The last one reports what went wrong. */
        *slash = '/';
    }
    return mkdir(path, 0777) == 0 || errno == EEXIST;
}

static tm_rc take_directory(cli_local_plan *plan, tm_arena *arena, tm_error *err) {
    const char *quoted = config_quote(arena, tm_str_of(plan->directory));
    char absolute[PATH_MAX];
    if (!make_directories(tm_arena_copy(arena, plan->directory, strlen(plan->directory) + 1)) ||
        realpath(plan->directory, absolute) == NULL ||
        (plan->lock = open(absolute, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return tm_fail_errno(err, errno, "could not use directory %s", quoted);
    plan->directory = tm_arena_str(arena, tm_str_of(absolute)).data;
    if (strchr(absolute, ',') != NULL) {
        return tm_fail(err, TM_INVALID, "%s has a comma, at which log.dirs would split it",
                       config_quote(arena, tm_str_of(absolute)));
    }
    if (flock(plan->lock, LOCK_EX | LOCK_NB) == 0) return TM_OK;
    tm_fail(err, TM_BUSY, "another `tidemark cluster` is using %s", quoted);
    return tm_hint(err, "Stop it, or give this one its own --dir.");
}

static const char *node_path(const cli_local_plan *plan, size_t index, const char *file,
                             tm_arena *arena) {
    return tm_arena_format(arena, "%s/node%zu%s", plan->directory, index + 1, file).data;
}

/* Other voters would make another cluster of the same data. */
static tm_rc check_size_is_kept(const cli_local_plan *plan, tm_arena *arena, tm_error *err) {
    size_t before = 0;
    for (size_t i = 0; i < CLI_LOCAL_NODES_MAX; i++) {
        if (access(node_path(plan, i, "/server.properties", arena), F_OK) == 0) before = i + 1;
    }
    if (before == 0 || before == plan->count) return TM_OK;
    tm_fail(err, TM_INVALID, "%s holds a cluster of %zu node%s, not %zu",
            config_quote(arena, tm_str_of(plan->directory)), before, admin_plural((int64_t)before),
            plan->count);
    return tm_hint(err, "Use --nodes %zu, or another --dir.", before);
}

static cli_texts settings_of(const cli_local_plan *plan, const cli_local_node *node,
                             tm_arena *arena) {
    const char *voters = "controller.quorum.voters=";
    TM_EACH (voter, plan->nodes, tm_min_size(plan->count, CLI_LOCAL_VOTERS_MAX)) {
        voters = tm_arena_format(arena, "%s%s%d@127.0.0.1:%u", voters,
                                 voter > plan->nodes ? "," : "", voter->id, voter->controller_port)
                     .data;
    }
    const char *listeners =
        tm_arena_format(arena, "listeners=PLAINTEXT://127.0.0.1:%u", node->port).data;
    bool votes = node->controller_port != 0;
    if (votes)
        listeners =
            tm_arena_format(arena, "%s,CONTROLLER://127.0.0.1:%u", listeners, node->controller_port)
                .data;
    const char **items =
        TM_ARENA_NEW(arena, const char *, OWN_SETTINGS_MAX + plan->overrides.count);
    size_t count = 0;
    items[count++] = tm_arena_format(arena, "node.id=%d", node->id).data;
    items[count++] = votes ? "process.roles=broker,controller" : "process.roles=broker";
    items[count++] = listeners;
    items[count++] = voters;
    items[count++] = tm_arena_format(arena, "log.dirs=%s/data", node->directory).data;
    if (node->http_address != NULL)
        items[count++] =
            tm_arena_format(arena, "http.listener=%s%s",
                            config_uses_tls(&plan->config->http.security) ? "https://" : "",
                            node->http_address)
                .data;
    TM_EACH (override, plan->overrides.items, plan->overrides.count) {
        if (!tm_str_is(name_of(*override), "http.listener")) items[count++] = *override;
    }
    return (cli_texts){items, count};
}

tm_rc cli_local_plan_write(cli_local_plan *plan, tm_arena *arena, tm_error *err) {
    TM_TRY(check_overrides(plan, arena, err));
    TM_TRY(choose_ports(plan, arena, err));
    TM_TRY(take_directory(plan, arena, err));
    TM_TRY(check_size_is_kept(plan, arena, err));
    for (size_t i = 0; i < plan->count; i++) {
        plan->nodes[i].id = (int32_t)i + 1;
        plan->nodes[i].directory = node_path(plan, i, "", arena);
        plan->nodes[i].settings_path = node_path(plan, i, "/server.properties", arena);
        plan->nodes[i].log_path = node_path(plan, i, "/output.log", arena);
    }
    TM_EACH (node, plan->nodes, plan->count)
        TM_TRY(cli_local_node_write(node, settings_of(plan, node, arena), arena, err));
    return TM_OK;
}
