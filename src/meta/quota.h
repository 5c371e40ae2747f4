/* Clients' quotas in an image: whom each names, and which one a client falls under. */
#pragma once

#include "meta/image.h"
#include "wire/gen/meta_record.h"

/* Together they keep a snapshot within its limit. */
enum { META_QUOTAS_MAX = 50000, META_QUOTA_NAME_BYTES_MAX = 512 };

typedef enum { META_PRODUCER_RATE, META_CONSUMER_RATE, META_RATE_COUNT } meta_rate;
typedef enum { META_QUOTA_USER, META_QUOTA_CLIENT, META_QUOTA_PART_COUNT } meta_quota_part;
/* In order of precedence. The numbers are stored. */
typedef enum { META_QUOTA_NAMED, META_QUOTA_DEFAULT, META_QUOTA_ABSENT } meta_quota_match;

/* As Kafka spells them. */
extern const char *const meta_rate_keys[META_RATE_COUNT];
extern const char *const meta_quota_entity_types[META_QUOTA_PART_COUNT];

typedef struct {
    meta_quota_match match;
    tm_str name; /* Empty unless META_QUOTA_NAMED. */
} meta_quota_name;

typedef struct {
    meta_quota_name parts[META_QUOTA_PART_COUNT]; /* Not both absent. */
    int64_t rates[META_RATE_COUNT];               /* Bytes a second, or zero for none. */
} meta_quota;

/* The quota with the same parts, or NULL. */
const meta_quota *meta_image_quota(const meta_image *image, const meta_quota *key);
const meta_quota *meta_image_next_quota(const meta_image *image, const meta_quota *previous);
/* The first, in Kafka's order of precedence, that covers this client and has this rate; or NULL. */
const meta_quota *meta_image_governing_quota(const meta_image *image, meta_rate rate, tm_str user,
                                             tm_str client_id);
/* Copies it. One without a rate is removed. */
void meta_image_put_quota(meta_image *draft, const meta_quota *quota);
bool meta_quota_is_empty(const meta_quota *quota);

/* For entries and snapshots. Writing allocates the record's `quotas`, which the caller frees. */
void meta_quotas_write(const meta_image *before, const meta_image *after, wire_meta_record *record);
TM_MUST_USE tm_rc meta_quotas_read(meta_image *draft, const wire_meta_record *record,
                                   tm_error *err);
