/* The limits on transactions that are not settings. Past one, a request gets POLICY_VIOLATION. They
 * refuse growth only: whatever is in the log is loaded. */
#pragma once

#define TXN_PARTITIONS_MAX 10000 /* In one transaction. It bounds the size of a record. */
