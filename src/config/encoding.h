/* Brings a text file, however an editor saved it, to UTF-8. */
#pragma once

#include "base/buf.h"

/* Appends the text without its byte order mark. What is neither UTF-16 nor valid UTF-8 is taken as
 * ISO 8859-1, as Java takes it. False if it holds a NUL, and so is no text. */
TM_MUST_USE bool config_decode_text(tm_bytes content, tm_buf *utf8);

/* Appends one UTF-16 code unit. `pending` starts as zero and holds half of a surrogate pair. */
void config_append_utf16(tm_buf *utf8, uint32_t *pending, uint32_t unit);
