/* /metrics, in Prometheus's text format. A node reports what it holds, leads or coordinates, so
 * that most series can be summed over nodes. docs/monitoring.md lists them. */
#include <inttypes.h>
#include <microhttpd.h>

#include "admin/coordinator.h"
#include "admin/groups.h"
#include "admin/text.h"
#include "admin/transactions.h"
#include "auth/login.h"
#include "base/limit.h"
#include "http/site.h"
#include "node/usage.h"
#include "server/api/table.h"

typedef struct {
    tm_buf *out;
    tm_arena *arena;
    const char *name; /* Of the family being written. */
} page;

static void family(page *p, const char *name, const char *help) {
    const char *suffix = strrchr(name, '_');
    const char *type = suffix != NULL && strcmp(suffix, "_total") == 0 ? "counter" : "gauge";
    if (strstr(name, "_duration_seconds") != NULL) type = "histogram";
    tm_buf_format(p->out, "# HELP tidemark_%s %s\n# TYPE tidemark_%s %s\n", name, help, name, type);
    p->name = name;
}

static void sample(page *p, const char *labels, int64_t value) {
    tm_buf_format(p->out, "tidemark_%s{%s} %" PRId64 "\n", p->name, labels, value);
}

static void single(page *p, const char *name, int64_t value, const char *help) {
    family(p, name, help);
    tm_buf_format(p->out, "tidemark_%s %" PRId64 "\n", name, value);
}

/* Bytes that are not printable UTF-8 show as \xNN. */
static const char *label(page *p, const char *name, tm_str value) {
    tm_buf text = {0};
    tm_buf_format(&text, "%s=\"", name);
    for (const char *at = admin_printable(p->arena, value); *at != '\0'; at++) {
        if (*at == '"' || *at == '\\') tm_buf_append(&text, "\\", 1);
        tm_buf_append(&text, at, 1);
    }
    tm_buf_format(&text, "\"");
    const char *copy = tm_arena_copy(p->arena, text.data, text.size + 1);
    tm_buf_free(&text);
    return copy;
}

static void write_topics(page *p, const node_usage *usage) {
#define AT(field) offsetof(node_topic_usage, field)
    static const struct {
        const char *name;
        size_t offset;
        const char *help;
    } figures[] = {
        {"produced_bytes_total", AT(traffic.bytes_in), "Bytes appended for producers."},
        {"produced_records_total", AT(traffic.records_in), "Records appended for producers."},
        {"consumed_bytes_total", AT(traffic.bytes_out), "Bytes sent to consumers."},
        {"consumed_records_total", AT(traffic.records_out), "Records sent to consumers."},
        {"replication_received_bytes_total", AT(traffic.replication_bytes_in),
         "Bytes copied from leaders."},
        {"replication_sent_bytes_total", AT(traffic.replication_bytes_out),
         "Bytes sent to followers."},
        {"log_size_bytes", AT(size_bytes), "Bytes in this node's replicas."},
        {"last_stable_offset_lag_records", AT(stable_lag),
         "Records that open transactions hide from read_committed, in the partitions led here."},
    };
#undef AT
    const char **labels = TM_ARENA_NEW(p->arena, const char *, usage->topic_count);
    for (size_t i = 0; i < usage->topic_count; i++)
        labels[i] = label(p, "topic", usage->topics[i].name);
    TM_EACH (figure, figures, TM_COUNT(figures)) {
        family(p, figure->name, figure->help);
        for (size_t i = 0; i < usage->topic_count; i++)
            sample(p, labels[i],
                   *(const int64_t *)((const char *)&usage->topics[i] + figure->offset));
    }
    family(p, "replica_lag_records", "Records that a follower lacks, in the partitions led here.");
    for (size_t i = 0; i < usage->topic_count; i++) {
        TM_EACH (lag, usage->topics[i].lags, usage->topics[i].lag_count)
            sample(p, tm_arena_format(p->arena, "%s,follower=\"%d\"", labels[i], lag->broker).data,
                   lag->records);
    }
}

static void write_partitions(page *p, const node_usage *usage) {
    node_topic_usage all = {0};
    TM_EACH (topic, usage->topics, usage->topic_count) {
        all.replicas += topic->replicas;
        all.leaders += topic->leaders;
        all.under_replicated += topic->under_replicated;
        all.under_min_isr += topic->under_min_isr;
    }
    single(p, "replicas", all.replicas, "Replicas on this node.");
    single(p, "leaders", all.leaders, "Partitions led here.");
    single(p, "under_replicated_partitions", all.under_replicated,
           "Partitions led here with a replica out of sync.");
    single(p, "under_min_isr_partitions", all.under_min_isr,
           "Partitions led here that refuse acks=all.");
    single(p, "given_up_records_total", usage->records_given_up,
           "Committed records cut from replicas here because a new leader lacked them.");
}

static void write_disks(page *p, const node_usage *usage) {
    for (int total = 0; total <= 1; total++) {
        family(p, total ? "disk_size_bytes" : "disk_free_bytes",
               total ? "Size of the file system under a log directory."
                     : "Free space under a log directory.");
        TM_EACH (disk, usage->disks, usage->disk_count) {
            int64_t bytes = total ? disk->space.total_bytes : disk->space.free_bytes;
            if (bytes >= 0) sample(p, label(p, "directory", tm_str_of(disk->path)), bytes);
        }
    }
}

static void write_cluster(page *p, const http_request *request) {
    const meta_image *image = request->image;
    int64_t offline = 0;
    int64_t fenced = 0;
    for (const meta_topic *topic = NULL; (topic = meta_image_next_topic(image, topic)) != NULL;) {
        for (int32_t index = 0; index < topic->partition_count; index++)
            offline += meta_topic_partition(topic, index)->leader == META_NO_BROKER;
    }
    TM_EACH (broker, image->brokers, image->broker_count) fenced += (*broker)->fenced;
    single(p, "partitions", image->partition_count, "Partitions in the cluster.");
    single(p, "offline_partitions", offline, "Partitions in the cluster with no leader.");
    family(p, "brokers", "Brokers in the cluster.");
    sample(p, "state=\"up\"", image->broker_count - fenced);
    sample(p, "state=\"down\"", fenced);
    single(p, "active_controller", request->controller_id == request->site->node.config->node_id,
           "1 on the node that is the controller.");
}

static void write_decisions(page *p, const controller_counters *counters) {
    family(p, "elections_total", "Leaders that this node chose while it was the controller.");
    sample(p, "kind=\"clean\"", counters->normal_elections);
    sample(p, "kind=\"hand-over\"", counters->hand_overs);
    sample(p, "kind=\"recovery\"", counters->recovery_elections);
    sample(p, "kind=\"unclean\"", counters->unclean_elections);
    single(p, "fencings_total", counters->fencings,
           "Brokers that this node declared down while it was the controller.");
}

static void write_latency(page *p, const server_core *core, const api_spec *api) {
    int64_t counts[SERVER_LATENCY_BOUNDS + 1] = {0}; /* Cumulative. */
    int64_t total_us = 0;
    const server_stats *stats = NULL;
    for (size_t loop = 0; (stats = server_core_stats(core, loop)) != NULL; loop++) {
        const server_latency *latency = &stats->apis[api_index(api)];
        int64_t so_far = 0;
        for (size_t i = 0; i < TM_COUNT(counts); i++) counts[i] += so_far += latency->counts[i];
        total_us += latency->total_us;
    }
    int64_t count = counts[SERVER_LATENCY_BOUNDS];
    if (count == 0) return;
    const char *labels = label(p, "api", tm_str_of(api->wire->name));
    for (size_t i = 0; i < TM_COUNT(counts); i++) {
        const char *bound =
            i < SERVER_LATENCY_BOUNDS
                ? tm_arena_format(p->arena, "%g", (double)server_latency_bounds_us[i] / 1e6).data
                : "+Inf";
        tm_buf_format(p->out, "tidemark_%s_bucket{%s,le=\"%s\"} %" PRId64 "\n", p->name, labels,
                      bound, counts[i]);
    }
    tm_buf_format(p->out, "tidemark_%s_sum{%s} %.6f\n", p->name, labels, (double)total_us / 1e6);
    tm_buf_format(p->out, "tidemark_%s_count{%s} %" PRId64 "\n", p->name, labels, count);
}

static void write_requests(page *p, const server_core *core) {
    size_t count = 0;
    const api_spec *apis = api_all(&count);
    family(p, "request_duration_seconds", "Time from a request's arrival to its answer.");
    TM_EACH (api, apis, count) write_latency(p, core, api);
    int64_t failed = 0;
    const server_stats *stats = NULL;
    for (size_t loop = 0; (stats = server_core_stats(core, loop)) != NULL; loop++)
        failed += stats->failed_writes;
    single(p, "failed_writes_total", failed, "Writes to a partition that ended in an error.");
    int64_t denials = 0;
    for (size_t loop = 0; (stats = server_core_stats(core, loop)) != NULL; loop++)
        denials += stats->denials;
    single(p, "acl_denials_total", denials, "Operations on a resource that the ACLs refused.");
    single(p, "connections", server_core_connections(core), "Open connections of clients.");
}

static void write_throttles(page *p, const server_core *core) {
    static const char *const labels[] = {"quota=\"producer_byte_rate\"",
                                         "quota=\"consumer_byte_rate\""};
    int64_t counts[2] = {0}, total_ms[2] = {0};
    const server_stats *stats = NULL;
    for (size_t loop = 0; (stats = server_core_stats(core, loop)) != NULL; loop++) {
        const server_throttles *kinds[] = {&stats->produces, &stats->fetches};
        for (size_t i = 0; i < TM_COUNT(kinds); i++) {
            counts[i] += kinds[i]->count;
            total_ms[i] += kinds[i]->total_ms;
        }
    }
    family(p, "throttled_requests_total", "Requests of clients that were over a quota.");
    for (size_t i = 0; i < TM_COUNT(labels); i++) sample(p, labels[i], counts[i]);
    family(p, "throttle_seconds_total", "Time that those clients were made to wait.");
    for (size_t i = 0; i < TM_COUNT(labels); i++)
        tm_buf_format(p->out, "tidemark_%s{%s} %.3f\n", p->name, labels[i],
                      (double)total_ms[i] / 1e3);
}

static void write_limits(page *p, const server_core *core) {
    single(p, "queued_bytes", server_core_held_bytes(core),
           "Memory that counts towards queued.max.request.bytes.");
    family(p, "limit_hits_total", "Times that a limit took effect.");
    for (tm_limit limit = 0; limit < LIMIT_COUNT; limit++)
        sample(p, label(p, "setting", tm_str_of(tm_limit_setting(limit))), tm_limit_hits(limit));
}

/* The shares are in order of topic. A topic is left out if any part of its lag is unknown. */
static void write_group(page *p, const admin_group *group) {
    const char *name = label(p, "group", group->name);
    for (size_t at = 0; at < group->share_count;) {
        tm_str topic = group->shares[at].span.topic;
        int64_t lag = 0;
        bool committed = false;
        bool known = true;
        for (; at < group->share_count && tm_str_equal(group->shares[at].span.topic, topic); at++) {
            const admin_share *share = &group->shares[at];
            if (share->committed < 0) continue;
            committed = true;
            known &= share->span.end >= 0;
            lag += tm_max(share->span.end - share->committed, 0);
        }
        if (committed && known)
            sample(p, tm_arena_format(p->arena, "%s,%s", name, label(p, "topic", topic)).data, lag);
    }
}

static tm_rc write_groups(http_request *request, admin_client *admin, void *context,
                          tm_error *err TM_UNUSED) {
    const meta_broker *self =
        meta_image_broker(request->image, request->site->node.config->node_id);
    if (self == NULL) return TM_OK;
    admin_groups groups = admin_groups_read_at(admin, http_address_of(self));
    if (groups.count > 0) admin_groups_measure(admin, groups.items, groups.count);
    TM_EACH (group, groups.items, groups.count) write_group(context, group);
    return TM_OK;
}

static tm_rc read_transactions(http_request *request, admin_client *admin, void *context,
                               tm_error *err TM_UNUSED) {
    const meta_broker *self =
        meta_image_broker(request->image, request->site->node.config->node_id);
    if (self != NULL)
        *(admin_transactions *)context = admin_transactions_read_at(admin, http_address_of(self));
    return TM_OK;
}

/* Figures that are unknown are left out, since a zero would end an alert. */
static void write_transactions(page *p, http_request *request) {
    admin_transactions open = {0};
    tm_error ignored;
    bool is_used = meta_image_topic(request->image, tm_str_of(ADMIN_TRANSACTIONS_TOPIC)) != NULL;
    if (is_used && (http_inquire(request, read_transactions, &open, &ignored) != TM_OK ||
                    open.missing != NULL))
        return;
    single(p, "open_transactions", (int64_t)open.count, "Open transactions coordinated here.");
    single(p, "oldest_transaction_age_seconds", open.count > 0 ? open.items->age_ms / 1000 : 0,
           "Age of the oldest open transaction coordinated here, or 0.");
}

static void write_logins(page *p) {
    single(p, "logins_total", auth_logins.accepted, "SASL logins that were accepted.");
    single(p, "renewed_sessions_total", auth_logins.renewed,
           "Re-authentications that were accepted.");
    single(p, "failed_logins_total", auth_logins.refused,
           "SASL and HTTP logins that were refused.");
    single(p, "expired_sessions_total", auth_logins.expired,
           "Connections closed for a request after connections.max.reauth.ms.");
}

static void write_expiry(page *p, const char *listener, net_tls *tls) {
    if (tls != NULL)
        sample(p, label(p, "listener", tm_str_of(listener)), net_tls_expiry_seconds(tls));
}

static void write_certificates(page *p, const http_node *self) {
    family(p, "certificate_expiry_timestamp_seconds",
           "When the certificate that a listener shows expires, in Unix time.");
    for (size_t i = 0; i < self->config->listener_count; i++)
        write_expiry(p, self->config->listeners[i].name, self->listener_tls[i]);
    write_expiry(p, "http", self->tls);
}

void http_answer_metrics(http_request *request) {
    server_core *core = request->site->node.core;
    page p = {&request->body, &request->arena};
    node_usage usage = node_measure_usage(server_core_node(core), p.arena);
    http_isr_changes changes = http_history_isr_changes(request->site->history);
    family(&p, "build_info", "Always 1.");
    sample(&p, "version=\"" TM_VERSION "\"", 1);
    write_cluster(&p, request);
    write_partitions(&p, &usage);
    single(&p, "isr_shrinks_total", changes.left,
           "Replicas that left the ISR of a partition led here.");
    single(&p, "isr_expands_total", changes.joined,
           "Replicas that joined the ISR of a partition led here.");
    if (server_core_controller(core) != NULL)
        write_decisions(&p, controller_service_counters(server_core_controller(core)));
    write_topics(&p, &usage);
    write_disks(&p, &usage);
    write_requests(&p, core);
    write_throttles(&p, core);
    write_limits(&p, core);
    write_certificates(&p, &request->site->node);
    write_logins(&p);
    write_transactions(&p, request);
    family(&p, "group_lag_records",
           "Readable records beyond the offsets of a group coordinated here.");
    tm_error ignored; /* The node's own figures matter most when the cluster cannot be asked. */
    if (meta_image_topic(request->image, tm_str_of(ADMIN_OFFSETS_TOPIC)) != NULL)
        (void)!http_inquire(request, write_groups, &p, &ignored);
    request->status = MHD_HTTP_OK;
    request->content_type = "text/plain; version=0.0.4; charset=utf-8";
}
