/* How `produce` cuts a pipe into records. */
#include <fcntl.h>
#include <unistd.h>

#include "cli/input.h"
#include "fuzz/targets/commands.h"

enum { WRITE_BYTES_MAX = 4096 }; /* Any pipe holds that much. */

typedef struct {
    int descriptor; /* Negative once closed. */
    tm_bytes rest;
    size_t write_bytes;
} writer;

static void write_more(writer *w) {
    FUZZ_REQUIRE(w->descriptor >= 0);
    size_t size = tm_min_size(w->rest.size, w->write_bytes);
    if (size == 0) {
        close(w->descriptor);
        w->descriptor = -1;
    } else {
        FUZZ_REQUIRE(write(w->descriptor, w->rest.data, size) == (ssize_t)size);
        w->rest = fuzz_after(w->rest, size);
    }
}

/* With a delimiter, the records account for every byte. */
static void take_record(const cli_input *input, tm_str record, tm_bytes *unread) {
    FUZZ_REQUIRE(record.size <= input->record_bytes_max);
    if (input->delimiter.data == NULL) {
        FUZZ_REQUIRE(input->ends_lines_with_cr || memchr(record.data, '\n', record.size) == NULL);
        return;
    }
    FUZZ_REQUIRE(record.size <= unread->size &&
                 memcmp(record.data, unread->data, record.size) == 0);
    *unread = fuzz_after(*unread, record.size);
    tm_bytes delimiter = fuzz_bytes(input->delimiter);
    FUZZ_REQUIRE(
        unread->size == 0 ||
        fuzz_same(delimiter, (tm_bytes){unread->data, tm_min_size(unread->size, delimiter.size)}));
    *unread = fuzz_after(*unread, delimiter.size);
}

void commands_check_records(fuzz_step step) {
    static const char *const delimiters[] = {NULL, "::", "", "\n"};
    cli_input input = {tm_str_of(delimiters[step.argument % TM_COUNT(delimiters)]),
                       (step.argument & 4) != 0 ? 16 : FUZZ_PAYLOAD_BYTES_MAX};
    int ends[2];
    tm_arena arena = {0};
    tm_error err;
    FUZZ_REQUIRE(pipe2(ends, O_CLOEXEC) == 0);
    const char *path = tm_arena_format(&arena, "/proc/self/fd/%d", ends[0]).data;
    FUZZ_OK(cli_input_open(&input, path, &arena, &err), &err);
    size_t writes = 1 + (step.argument >> 3);
    writer w = {ends[1], step.payload,
                tm_min_size(1 + step.payload.size / writes, WRITE_BYTES_MAX)};
    tm_bytes unread = step.payload;
    cli_input_step next;
    for (tm_str record;
         (next = cli_input_next(&input, &record)) == CLI_INPUT_RECORD || next == CLI_INPUT_EMPTY;) {
        if (next == CLI_INPUT_RECORD) {
            take_record(&input, record, &unread);
        } else {
            write_more(&w);
            FUZZ_OK(cli_input_fill(&input, -1, &err), &err);
        }
    }
    FUZZ_REQUIRE(next != CLI_INPUT_END || input.delimiter.data == NULL || unread.size == 0);
    cli_input_close(&input);
    if (w.descriptor >= 0) close(w.descriptor);
    close(ends[0]);
    tm_arena_free(&arena);
}
