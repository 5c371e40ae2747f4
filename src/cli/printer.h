/* Writes records to standard output: their exact bytes to a pipe or a file, and to a terminal with
 * whatever could act on it escaped. */
#pragma once

#include <jansson.h>

#include "base/buf.h"
#include "cli/client.h"

typedef struct {
    bool is_json, shows_offsets, shows_timestamps;
    tm_str key_separator; /* Null leaves the keys out. */
    tm_str delimiter, null;
    bool is_terminal;
    tm_buf pending;
} cli_printer;

void cli_printer_add(cli_printer *printer, const rd_kafka_message_t *message);
/* Returns zero, or an errno: EINTR if a signal ended a write that was stuck. */
int cli_printer_flush(cli_printer *printer);
bool cli_printer_has_lost_reader(void);

/* JSON holds only Unicode, so other bytes go in base64 under `encoded_name`. */
void cli_json_set_bytes(json_t *object, const char *name, const char *encoded_name, tm_str bytes);
