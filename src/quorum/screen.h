/* Tells the messages that no sound voter would send (G10). The library takes a voter's word, and
 * given such a message it reads past buffers, frees twice or stores a log that it cannot load. */
#pragma once

#include "base/error.h"
#include "quorum/library.h"

/* TM_INVALID says what is impossible about it, by itself or beside this voter's log. */
TM_MUST_USE tm_rc quorum_screen(struct raft *raft, const struct raft_message *message,
                                tm_error *err);
