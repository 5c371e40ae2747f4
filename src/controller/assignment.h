/* What every request that gives replicas to brokers must check. Messages are for the client. */
#pragma once

#include "controller/state.h"

/* From 1 to META_REPLICAS_MAX registered brokers, none twice. A failure is Kafka's
 * INVALID_REPLICA_ASSIGNMENT. */
TM_MUST_USE tm_rc controller_check_replicas(const meta_image *image, int32_t index,
                                            const int32_t *ids, int32_t count, tm_error *err);
/* The same, and one of them must be able to lead. */
TM_MUST_USE tm_rc controller_check_first_replicas(const meta_image *image, int32_t index,
                                                  const int32_t *ids, int32_t count, tm_error *err);
/* Whether the cluster may grow by this much. A failure is POLICY_VIOLATION. */
TM_MUST_USE tm_rc controller_check_room(const controller *c, int32_t partitions, int32_t replicas,
                                        int64_t config_bytes, tm_error *err);
bool controller_has_eligible_broker(const meta_image *image);
int32_t controller_uncordoned_brokers(const meta_image *image);
/* Whether the controller can place that many replicas of a partition. A failure is
 * INVALID_REPLICATION_FACTOR. `more_may_come` only adds to the message. */
TM_MUST_USE tm_rc controller_check_factor(const meta_image *image, int32_t factor,
                                          bool more_may_come, tm_error *err);

/* Appends `count` partitions to a topic in the making, each on the next `factor` of `ids`. */
void controller_add_partitions(const meta_image *image, meta_topic *topic, const int32_t *ids,
                               int32_t count, int32_t factor);
