/* Kafka's rules for topic names. A valid name is safe as a file name and in any text. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

enum { META_TOPIC_NAME_MAX = 249 };

/* A failure is INVALID_TOPIC_EXCEPTION, and the message is for the client. */
TM_MUST_USE tm_rc meta_topic_name_check(tm_str name, tm_error *err);
bool meta_topic_is_internal(tm_str name);
/* Orders names with '.' and '_' as one character, since such names may not both exist. */
int meta_topic_name_compare(tm_str a, tm_str b);
