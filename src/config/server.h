/* One node's settings, read and cross-checked. A loaded config_server never changes, owns all that
 * it points to, and may be read on any thread. config/live.h changes copies of it. */
#pragma once

#include "base/arena.h"
#include "config/address.h"
#include "config/groups.h"
#include "config/limits.h"
#include "config/security.h"
#include "config/topic.h"
#include "config/transactions.h"

enum { CONFIG_LISTENERS_MAX = 16, CONFIG_LOG_DIRS_MAX = 64 };
enum { CONFIG_SEEDS_MAX = CONFIG_VOTERS_MAX };

enum { CONFIG_LOG_TEXT, CONFIG_LOG_JSON };

typedef struct {
    const char *name; /* In upper case. */
    /* To bind: a name or an address, IPv6 without brackets, or "" for every interface. */
    const char *host;
    uint16_t port;      /* Zero for any free port. */
    bool is_controller; /* Named by controller.listener.names: not for clients. */
    /* What others are told. Never empty, and never a wildcard address. */
    const char *advertised_host;
    uint16_t advertised_port; /* Zero for the port that was bound. */
    config_security security;
} config_listener;

typedef struct {
    int32_t id;
    const char *host;
    uint16_t port; /* Zero only when this node is the sole voter: then it is the port bound. */
} config_voter;

typedef struct {
    bool enabled, allow_everyone;
    const tm_str *super_users;
    size_t super_user_count;
    const char *class_name, *super_users_text;
} config_acls;

typedef struct {
    int32_t node_id;
    bool is_broker, is_controller; /* A controller is always among the voters. */
    const char *broker_rack;       /* NULL for none. */

    const config_listener *listeners;
    size_t listener_count;
    const config_listener *inter_broker_listener; /* One of `listeners`; NULL unless a broker. */
    const config_listener *controller_listener; /* One of `listeners`; NULL unless a controller. */
    const config_voter *voters;                 /* In order of id. With seeds, at most this node. */
    size_t voter_count;
    const config_address *seeds; /* controller.quorum.bootstrap.servers, if it is in use. */
    size_t seed_count;

    config_security security; /* What every listener starts from. Use a listener's own. */
    /* How this node connects to other nodes' listeners. Never NULL, and a listener's own when this
     * node has one of that name. */
    const config_security *to_brokers, *to_controllers;
    bool is_secured; /* Some listener authenticates: see auth/trust.h. */

    const char *const *log_dirs; /* At least one. */
    size_t log_dir_count;
    const char *metadata_log_dir; /* The first of log_dirs unless set. */
    int64_t log_disk_reserve_bytes;
    bool log_flush_before_ack;
    int32_t producer_id_expiration_ms;
    int64_t log_retention_check_interval_ms;
    bool log_cleaner_enable;
    int64_t log_cleaner_backoff_ms;
    int64_t log_cleaner_dedupe_buffer_size;

    int32_t num_network_threads;
    int32_t num_io_threads;
    int32_t socket_request_max_bytes;
    int32_t max_connections;
    int64_t connections_max_idle_ms; /* Negative for no limit. */
    int32_t fetch_max_bytes;
    int32_t max_incremental_fetch_session_cache_slots;
    config_limits limits;

    int32_t num_partitions;
    int32_t default_replication_factor; /* Zero if unset: 3, or the size of a smaller cluster. */
    bool auto_create_topics_enable;
    bool delete_topic_enable;
    bool broker_cordoned;

    int64_t replica_lag_time_max_ms;
    int32_t replica_fetch_max_bytes;
    int32_t replica_fetch_response_max_bytes;
    int64_t replica_high_watermark_checkpoint_interval_ms;
    int64_t catch_up_bytes_per_second;
    int64_t leader_throttled_rate, follower_throttled_rate; /* INT64_MAX for no limit. */

    int32_t broker_session_timeout_ms;
    int32_t broker_heartbeat_interval_ms;
    int32_t controller_quorum_election_timeout_ms;
    int32_t metadata_log_max_entries_between_snapshots;
    int32_t protocol_version_max;
    bool auto_leader_rebalance_enable;
    int64_t leader_imbalance_check_interval_seconds;
    bool controlled_shutdown_enable;

    struct {
        const char *host; /* As a listener's, or NULL for no HTTP. */
        uint16_t port;
        bool needs_login;
        bool is_default;          /* Then any free port will do if that one is taken. */
        config_security security; /* SSL for https://, where http.ssl.* overrides ssl.*. */
    } http;

    int32_t logger_level; /* A tm_log_level. */
    int32_t logger_format;

    config_acls acls;
    config_groups groups;
    config_transactions transactions;
    config_topic topic_defaults;

    /* About settings that have no effect, each with its file and line. Safe to print. */
    const char *const *warnings;
    size_t warning_count;

    /* The rest is this module's. */
    struct {
        const char *process_roles, *listeners, *advertised_listeners, *controller_listener_names,
            *controller_quorum_voters, *controller_quorum_bootstrap_servers,
            *inter_broker_listener_name, *inter_broker_protocol, *listener_security_protocol_map,
            *log_dirs, *http_listener;
        const char *inter_broker_mechanism, *controller_mechanism;
    } text;
    const struct config_property *properties;
    size_t property_count;
    tm_arena arena;
} config_server;

/* Reads the properties file, if `path` is not NULL, and then the overrides, each "name=value".
 * The caller owns *out, which is set only on TM_OK. With no path it touches no file; it asks the
 * system only for the number of cores, the host's name for a listener with no host, and the
 * addresses in max.connections.per.ip.overrides. */
TM_MUST_USE tm_rc config_server_load(const char *path, const char *const *overrides,
                                     size_t override_count, config_server **out, tm_error *err);
/* The same, with the TIDEMARK_* variables of an array like `environ` between the two. */
TM_MUST_USE tm_rc config_server_load_with_environment(const char *path, char *const *environment,
                                                      const char *const *overrides,
                                                      size_t override_count, config_server **out,
                                                      tm_error *err);
void config_server_free(config_server *config);
