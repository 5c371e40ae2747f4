#include "cli/printer.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <time.h>
#include <unistd.h>

#include "auth/scram.h"
#include "cli/interrupt.h"
#include "cli/output.h"

enum { STUCK_MS = 500, PIPE_ATOMIC_BYTES = 4096 };

static json_t *base64_json(tm_str text) {
    tm_arena arena = {0};
    tm_str encoded = auth_base64_encode((tm_bytes){(const uint8_t *)text.data, text.size}, &arena);
    json_t *value = json_stringn(encoded.data, encoded.size);
    tm_arena_free(&arena);
    return value;
}

void cli_json_set_bytes(json_t *object, const char *name, const char *encoded_name, tm_str bytes) {
    if (bytes.data == NULL) {
        json_object_set_new(object, name, json_null());
        return;
    }
    json_t *text = json_stringn(bytes.data, bytes.size);
    json_object_set_new(object, text != NULL ? name : encoded_name,
                        text != NULL ? text : base64_json(bytes));
}

static json_t *headers_json(const rd_kafka_message_t *message) {
    json_t *list = json_array();
    rd_kafka_headers_t *headers = NULL;
    if (rd_kafka_message_headers(message, &headers) != RD_KAFKA_RESP_ERR_NO_ERROR) return list;
    const char *name = NULL;
    const void *value = NULL;
    size_t size = 0;
    for (size_t i = 0; rd_kafka_header_get_all(headers, i, &name, &value, &size) == 0; i++) {
        json_t *header = json_object();
        cli_json_set_bytes(header, "name", "name_base64", tm_str_of(name));
        cli_json_set_bytes(header, "value", "value_base64", (tm_str){value, size});
        json_array_append_new(list, header);
    }
    return list;
}

static void add_json(cli_printer *printer, const rd_kafka_message_t *message) {
    json_t *record = json_pack("{si sI so}", "partition", message->partition, "offset",
                               (json_int_t)message->offset, "timestamp",
                               admin_json_offset(rd_kafka_message_timestamp(message, NULL)));
    cli_json_set_bytes(record, "key", "key_base64", (tm_str){message->key, message->key_len});
    cli_json_set_bytes(record, "value", "value_base64", (tm_str){message->payload, message->len});
    json_object_set_new(record, "headers", headers_json(message));
    admin_append_json(&printer->pending, record, printer->is_terminal ? JSON_ENSURE_ASCII : 0);
    json_decref(record);
}

static void add_bytes(cli_printer *printer, tm_str bytes) {
    if (bytes.data == NULL) bytes = printer->null;
    if (printer->is_terminal) {
        admin_append_printable(&printer->pending, bytes);
    } else {
        tm_buf_append(&printer->pending, bytes.data, bytes.size);
    }
}

static void add_timestamp(tm_buf *out, int64_t ms) {
    time_t seconds = ms / 1000;
    struct tm utc;
    char text[48];
    if (ms < 0 || gmtime_r(&seconds, &utc) == NULL ||
        strftime(text, sizeof text, "%FT%T", &utc) == 0) {
        tm_buf_format(out, "-\t");
    } else {
        tm_buf_format(out, "%s.%03dZ\t", text, (int)(ms % 1000));
    }
}

void cli_printer_add(cli_printer *printer, const rd_kafka_message_t *message) {
    tm_buf *out = &printer->pending;
    if (printer->is_json) {
        add_json(printer, message);
    } else {
        if (printer->shows_offsets)
            tm_buf_format(out, "%d\t%" PRId64 "\t", message->partition, message->offset);
        if (printer->shows_timestamps)
            add_timestamp(out, rd_kafka_message_timestamp(message, NULL));
        if (printer->key_separator.data != NULL) {
            add_bytes(printer, (tm_str){message->key, message->key_len});
            tm_buf_append(out, printer->key_separator.data, printer->key_separator.size);
        }
        add_bytes(printer, (tm_str){message->payload, message->len});
    }
    tm_buf_append(out, printer->delimiter.data, printer->delimiter.size);
}

/* After a signal the last record is still finished, unless the reader is stuck. So from then on,
 * no write may be large enough to block. */
int cli_printer_flush(cli_printer *printer) {
    tm_bytes rest = tm_buf_bytes(&printer->pending);
    printer->pending.size = 0;
    while (rest.size > 0) {
        bool is_ending = cli_interrupts() > 0;
        struct pollfd writable = {.fd = STDOUT_FILENO, .events = POLLOUT};
        int ready = poll(&writable, 1, STUCK_MS);
        if (ready <= 0 && is_ending) return EINTR;
        if (ready <= 0) continue;
        ssize_t size = write(STDOUT_FILENO, rest.data,
                             is_ending ? tm_min_size(rest.size, PIPE_ATOMIC_BYTES) : rest.size);
        if (size < 0 && errno != EINTR && errno != EAGAIN) return errno;
        if (size > 0) rest = (tm_bytes){rest.data + size, rest.size - (size_t)size};
    }
    return 0;
}

bool cli_printer_has_lost_reader(void) {
    struct pollfd output = {.fd = STDOUT_FILENO};
    return poll(&output, 1, 0) > 0 && (output.revents & POLLERR) != 0;
}
