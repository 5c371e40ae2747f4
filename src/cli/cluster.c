#include <signal.h>
#include <unistd.h>

#include "base/logger.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/interrupt.h"
#include "cli/local_plan.h"
#include "cli/output.h"
#include "cli/password.h"
#include "cli/security.h"

enum { START_MS = 120000, STOP_MS = 40000, ANSWER_MS = 500, STEP_US = 20000, WATCH_US = 100000 };

/* clang-format off */
static const cli_option nodes_option = {"nodes", 'n', "N", "3", .min = 1, .max = CLI_LOCAL_NODES_MAX,
    .help = "How many brokers. The first five are also controllers."};
static const cli_option dir_option = {"dir", .value = "DIR", .initial = "./tidemark-cluster",
    .help = "Where the nodes keep their settings, output and data. It is kept for the next run."};
static const cli_option port_option = {"port", 'p', "PORT", "9092", .min = 0,
    .max = UINT16_MAX - CLI_HTTP_PORT_GAP - CLI_LOCAL_NODES_MAX,
    .help = "The first node's port; the others count up from it, controllers are 100 higher, and consoles 200. 0 takes any that are free."};
static const cli_option override_option = {"override", .value = "NAME=VALUE", .repeats = true,
    .help = "A setting of every node."};
/* clang-format on */

/* TM_BUSY while it may still come to. */
static tm_rc sees_everyone(admin_client *admin, const cli_local_plan *plan,
                           const cli_local_node *node, tm_error *err) {
    wire_metadata_request request = {0};
    admin_call call = {{node->id, "127.0.0.1", node->port}, &wire_metadata_api, 12, &request};
    if (admin_ask(admin, &call, ANSWER_MS, err) != TM_OK) {
        if (!call.distrusted || call.may_pass) return TM_BUSY;
        return tm_wrap(err, "the nodes cannot trust each other");
    }
    const wire_metadata_response *response = call.response;
    return response->brokers_count >= (int32_t)plan->count ? TM_OK : TM_BUSY;
}

static tm_rc await_ready(admin_client *admin, cli_local_plan *plan, tm_error *err) {
    for (size_t ready = 0; ready < plan->count && cli_interrupts() == 0;) {
        TM_EACH (node, plan->nodes, plan->count) {
            /* It would never be ready to tell us so. */
            bool distrusts = cli_local_node_has_logged(node, "could not secure a connection");
            if (!distrusts && !cli_local_node_reap(node)) continue;
            cli_local_node_show_log(node, admin->arena);
            if (distrusts) return tm_fail(err, TM_IO, "the nodes cannot trust each other");
            return tm_fail(err, TM_IO, "node %d %s as it started", node->id,
                           cli_local_node_ending(node, admin->arena));
        }
        tm_rc rc = sees_everyone(admin, plan, &plan->nodes[ready], err);
        if (rc == TM_OK) {
            ready++;
        } else if (rc != TM_BUSY) {
            return rc;
        } else if (admin_now_ms() < admin->deadline_ms) {
            usleep(STEP_US);
        } else {
            cli_local_node_show_log(&plan->nodes[ready], admin->arena);
            return tm_fail(err, TM_IO, "the cluster did not form within %d s", START_MS / 1000);
        }
    }
    return TM_OK;
}

static const char *address_of(const cli_local_node *node, tm_arena *arena) {
    return tm_arena_format(arena, "127.0.0.1:%u", node->port).data;
}

static const char *bootstrap_of(const cli_local_plan *plan, tm_arena *arena) {
    const char *list = address_of(plan->nodes, arena);
    TM_EACH (node, plan->nodes + 1, plan->count - 1)
        list = tm_arena_format(arena, "%s,%s", list, address_of(node, arena)).data;
    return list;
}

static json_t *describe(const cli_local_plan *plan, tm_arena *arena) {
    json_t *nodes = json_array();
    const char *scheme = config_uses_tls(&plan->config->http.security) ? "https" : "http";
    TM_EACH (node, plan->nodes, plan->count) {
        json_t *console = node->http_address != NULL
                              ? json_sprintf("%s://%s/", scheme, node->http_address)
                              : json_null();
        json_array_append_new(nodes,
                              json_pack("{si si ss so so so}", "id", node->id, "pid", node->pid,
                                        "address", address_of(node, arena), "console", console,
                                        "settings", admin_json_text(tm_str_of(node->settings_path)),
                                        "log", admin_json_text(tm_str_of(node->log_path))));
    }
    return json_pack("{ss ss so}", "bootstrap_server", bootstrap_of(plan, arena),
                     "security_protocol", config_protocol_names[plan->config->to_brokers->protocol],
                     "nodes", nodes);
}

static void print_text(cli_args *args, const json_t *cluster) {
    cli_print_table(&args->arena, json_object_get(cluster, "nodes"),
                    CLI_TEXTS("NODE", "id", "PID", "pid", "ADDRESS", "address", "CONSOLE",
                              "console", "LOG", "log"));
    const char *list = cli_show_field(&args->arena, cluster, "bootstrap_server");
    const char *protocol = cli_show_field(&args->arena, cluster, "security_protocol");
    if (strcmp(protocol, "PLAINTEXT") != 0) {
        printf("\nThe cluster is ready. Clients need bootstrap.servers=%s,\n"
               "security.protocol=%s and its settings. With those in client.properties, try:\n\n"
               "  tidemark status -b %s --command-config client.properties\n\n"
               "Ctrl-C stops it.\n",
               list, protocol, list);
        return;
    }
    printf("\nThe cluster is ready. Give any Kafka client bootstrap.servers=%s, or try:\n\n"
           "  echo hello | tidemark produce greetings -b %s\n"
           "  tidemark consume greetings -b %s\n"
           "  tidemark topic describe greetings -b %s\n\n"
           "Ctrl-C stops it.\n",
           list, list, list, list);
}

static size_t count_running(const cli_local_plan *plan) {
    size_t count = 0;
    TM_EACH (node, plan->nodes, plan->count) count += node->pid != 0;
    return count;
}

/* A node that ends stays down: watching the others cope is what a local cluster is for. */
static tm_rc watch(cli_local_plan *plan, tm_arena *arena, tm_error *err) {
    while (cli_interrupts() == 0) {
        TM_EACH (node, plan->nodes, plan->count) {
            if (!cli_local_node_reap(node)) continue;
            fprintf(stderr, "Node %d %s. To bring it back: tidemark serve %s\n", node->id,
                    cli_local_node_ending(node, arena),
                    admin_printable(arena, tm_str_of(node->settings_path)));
        }
        if (count_running(plan) == 0) return tm_fail(err, TM_IO, "every node has ended");
        usleep(WATCH_US);
    }
    return TM_OK;
}

/* `was_ready` tells a failed stop from a node that had not yet begun to handle signals. */
static tm_rc stop_nodes(cli_local_plan *plan, bool was_ready, tm_arena *arena, tm_error *err) {
    int64_t end_ms = admin_now_ms() + STOP_MS;
    tm_rc rc = TM_OK;
    TM_EACH (node, plan->nodes, plan->count) {
        cli_local_node_signal(node, SIGTERM);
        cli_local_node_signal(node, SIGCONT);
    }
    while (count_running(plan) > 0) {
        usleep(STEP_US);
        TM_EACH (node, plan->nodes, plan->count) {
            if (cli_interrupts() > 1 || admin_now_ms() > end_ms)
                cli_local_node_signal(node, SIGKILL);
            if (!cli_local_node_reap(node) || node->wait_status == 0 || !was_ready) continue;
            cli_local_node_show_log(node, arena);
            rc = tm_fail(err, TM_IO, "node %d %s as it stopped", node->id,
                         cli_local_node_ending(node, arena));
        }
    }
    return rc;
}

static tm_rc start_nodes(cli_args *args, cli_local_plan *plan, tm_error *err) {
    cli_security security; /* It calls on the nodes as one of them. */
    admin_client admin = {0};
    tm_log_set_level(TM_LEVEL_OFF);
    tm_rc rc = cli_security_open(&security, plan->config->to_brokers, err);
    for (size_t i = 0; i < plan->count && rc == TM_OK; i++)
        rc = cli_local_node_start(&plan->nodes[i], &args->arena, err);
    if (rc == TM_OK) rc = admin_open(&admin, &args->arena, NULL, 0, START_MS, err);
    if (rc == TM_OK) {
        admin_use_dialer(&admin, security.dialer.dialer);
        rc = await_ready(&admin, plan, err);
    }
    admin_close(&admin);
    cli_security_close(&security);
    return rc;
}

static tm_rc run_plan(cli_args *args, cli_local_plan *plan, tm_error *err) {
    tm_arena *arena = &args->arena;
    TM_TRY(cli_local_plan_write(plan, arena, err));
    cli_hide_secrets(cli_all(args, &override_option));
    unsetenv("NOTIFY_SOCKET"); /* No one node speaks for the cluster. */
    cli_interrupts_catch();
    tm_rc rc = start_nodes(args, plan, err);
    bool is_ready = rc == TM_OK && cli_interrupts() == 0;
    if (is_ready) {
        cli_print(args, describe(plan, arena), print_text);
        (void)fflush(stdout);
        rc = watch(plan, arena, err);
    }
    tm_rc stopped = stop_nodes(plan, is_ready, arena, err);
    if (rc != TM_OK || stopped != TM_OK) return err->code;
    fprintf(stderr, "Stopped. The data is in %s\n",
            admin_printable(arena, tm_str_of(plan->directory)));
    return TM_OK;
}

static tm_rc run(cli_args *args, tm_error *err) {
    cli_local_plan plan = {.directory = cli_text(args, &dir_option),
                           .first_port = (uint16_t)cli_number(args, &port_option, 0),
                           .overrides = cli_all(args, &override_option),
                           .count = (size_t)cli_number(args, &nodes_option, 0)};
    tm_rc rc = run_plan(args, &plan, err);
    config_server_free(plan.config);
    return rc;
}

const cli_command cli_cluster = {
    .name = "cluster",
    .summary = "Runs a cluster of real processes on this machine, until Ctrl-C.",
    .details = "It prints how to connect and each node's pid. Stop, freeze or kill a node to watch "
               "the others take over.",
    .examples = CLI_TEXTS("tidemark cluster",
                          "tidemark cluster --nodes 5 --override min.insync.replicas=2"),
    .options =
        CLI_OPTIONS(&nodes_option, &dir_option, &port_option, &override_option, &cli_json_option),
    .run = run,
};
