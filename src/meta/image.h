/* The cluster's metadata at one index of the metadata log. An image never changes and is shared by
 * reference count, so any thread may read it; images share whatever did not change between them.
 * Whatever is read from an image lives as long as the reference to that image. */
#pragma once

#include "base/uuid.h"
#include "config/describe.h"
#include "meta/partition.h"

enum {
    META_BROKERS_MAX = 1000,
    META_PARTITIONS_MAX = 100000,     /* In the cluster. */
    META_TOTAL_REPLICAS_MAX = 600000, /* Keeps a change to every partition within one entry. */
    META_TOPIC_CONFIG_BYTES_MAX = 128
                                  << 20, /* In the cluster; keeps a snapshot within its limit. */
    META_NO_EPOCH = -1,
    META_EVERY_BROKER = -1,
};

typedef struct {
    const char *name;
    const char *host;
    uint16_t port;
} meta_listener;

typedef struct {
    int32_t id;
    int64_t epoch;      /* New at each registration. */
    int64_t loss_epoch; /* The epoch of its latest unclean start. */
    bool fenced, stopping, storage_full;
    const char *rack; /* NULL for none. */
    const meta_listener *listeners;
    int32_t listener_count;
    int32_t replication_listener; /* The index of the one that followers connect to. */

    /* For the controller. */
    tm_uuid process;            /* Which process registered, */
    int32_t attempt;            /* and for which time. */
    int64_t fenced_index;       /* It must apply this index before it is unfenced. */
    int32_t session_timeout_ms; /* Its own setting, or zero. */
} meta_broker;

typedef struct {
    tm_uuid id;
    tm_str name; /* NUL-terminated, as are the configs. */
    int32_t partition_count;
    const config_pair *configs; /* Overrides only. */
    size_t config_count;
    int64_t creator; /* Lets a repeated creation recognise its own result. */
    int64_t created_index;

    /* The rest is this module's. */
    struct meta_node *partitions;
    int32_t replica_count;
} meta_topic;

/* What was set while the cluster ran, for one broker or for META_EVERY_BROKER. */
typedef struct {
    int32_t broker;
    config_pairs pairs; /* At least one. NUL-terminated. */
} meta_settings;

typedef struct {
    tm_uuid cluster_id; /* Zero in the empty image. */
    int64_t index;      /* How many entries have taken effect. */
    uint64_t hash;      /* Of those entries: equal on all nodes at equal indexes. */
    int64_t next_producer_id;
    int16_t protocol_version;          /* That the cluster uses: see wire/protocol.h. */
    const meta_broker *const *brokers; /* In order of id, fenced ones included. */
    int32_t broker_count;
    const int32_t *dedicated_controllers; /* Voters known not to be brokers, in order of id. */
    int32_t dedicated_controller_count;
    const meta_settings *const *settings; /* The same pointer for as long as none changes. */
    int32_t settings_count;
    int32_t topic_count, partition_count, replica_count;
    int64_t topic_config_bytes;
    struct meta_node *quotas; /* See meta/quota.h. NULL if there are none. */
    int32_t quota_count;
    int32_t acl_count; /* See meta/acl_index.h. */
    int64_t acl_bytes;
    int64_t acls_changed_index; /* Differs in a later image if its ACLs do. Not stored. */
    struct meta_node *users;    /* See meta/users.h. */
    int32_t user_count;
    tm_uuid users_secret; /* Salts are invented from it, so that nobody can tell who is a user. */

    /* The rest is this module's. */
    struct meta_node *by_name, *by_id;
    struct meta_node *acls;
} meta_image;

const meta_image *meta_image_empty(void); /* A new reference, at index zero. */
const meta_image *meta_image_ref(const meta_image *image);
void meta_image_unref(const meta_image *image); /* NULL is allowed. */

/* Each takes logarithmic time, and returns NULL if there is none. */
const meta_broker *meta_image_broker(const meta_image *image, int32_t id);
const meta_topic *meta_image_topic(const meta_image *image, tm_str name);
const meta_topic *meta_image_topic_by_id(const meta_image *image, tm_uuid id);
/* The topic whose name is this one, if '.' and '_' count as the same. */
const meta_topic *meta_image_colliding_topic(const meta_image *image, tm_str name);
/* In order of name. NULL gives the first. */
const meta_topic *meta_image_next_topic(const meta_image *image, const meta_topic *previous);
/* `topic` may be NULL. */
const meta_partition *meta_topic_partition(const meta_topic *topic, int32_t index);
const meta_listener *meta_broker_listener(const meta_broker *broker, const char *name);

config_pairs meta_image_settings(const meta_image *image, int32_t broker); /* Perhaps none. */
/* `file` with what has been set for every broker, and for this one. It borrows from `file` alone.
 */
config_server meta_image_configure(const meta_image *image, const config_server *file);
bool meta_image_is_cordoned(const meta_image *image, int32_t broker);
/* For describing a config that came from this image. */
static inline config_layers meta_image_layers(const meta_image *image,
                                              const config_server *config) {
    return (config_layers){config, meta_image_settings(image, META_EVERY_BROKER),
                           meta_image_settings(image, config->node_id)};
}

/* Whether the slot is a witness that has lost nothing since it was stamped. */
bool meta_trusted(const meta_image *image, const meta_partition *partition, int slot);
/* Whether it may join an ISR or be handed leadership. False for NULL. */
static inline bool meta_broker_eligible(const meta_broker *broker) {
    return broker != NULL && !broker->fenced && !broker->stopping && !broker->storage_full;
}
/* The fenced brokers that an offline partition waits for; the return of some may be enough. None
 * if it has a leader, or if all that its election needs are running. Returns their number. */
int32_t meta_awaited_brokers(const meta_image *image, const meta_partition *partition,
                             int32_t brokers[META_REPLICAS_MAX]);
