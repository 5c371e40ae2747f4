#include "cli/input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config/text.h"

enum { READ_BYTES = 256 << 10, LINE_EXTRA_BYTES = 4 /* A byte order mark and a CR. */ };

tm_rc cli_input_open(cli_input *input, const char *path, tm_arena *arena, tm_error *err) {
    bool is_standard = path == NULL || strcmp(path, "-") == 0;
    input->name = is_standard ? "standard input" : config_quote(arena, tm_str_of(path));
    input->fd = is_standard ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    (void)tm_buf_reserve(&input->buffer, READ_BYTES);
    struct stat status;
    if (input->fd < 0 || fstat(input->fd, &status) != 0)
        return tm_fail_errno(err, errno, "could not open %s", input->name);
    if (S_ISDIR(status.st_mode))
        return tm_fail_errno(err, EISDIR, "could not read %s", input->name);
    return TM_OK;
}

void cli_input_close(cli_input *input) {
    if (input->fd > STDIN_FILENO) close(input->fd);
    tm_buf_free(&input->buffer);
}

tm_rc cli_input_fill(cli_input *input, int wait_ms, tm_error *err) {
    tm_buf *buffer = &input->buffer;
    if (input->start > 0) {
        buffer->size -= input->start;
        memmove(buffer->data, buffer->data + input->start, buffer->size);
        input->start = 0;
    }
    struct pollfd readable = {.fd = input->fd, .events = POLLIN};
    if (poll(&readable, 1, wait_ms) <= 0) return TM_OK;
    ssize_t size = read(input->fd, tm_buf_reserve(buffer, READ_BYTES), READ_BYTES);
    if (size < 0 && errno != EINTR && errno != EAGAIN)
        return tm_fail_errno(err, errno, "could not read %s", input->name);
    if (size > 0) buffer->size += (size_t)size;
    input->at_end = size == 0;
    return TM_OK;
}

/* A byte order mark, and then a character of which one half is zero. */
static bool is_utf16(tm_str text) {
    if (text.size < 4) return false;
    if (config_starts_with(text, "\xff\xfe")) return text.data[2] != 0 && text.data[3] == 0;
    return config_starts_with(text, "\xfe\xff") && text.data[2] == 0 && text.data[3] != 0;
}

static bool has_control_byte(tm_str line) {
    TM_EACH (letter, line.data, line.size) {
        unsigned char byte = (unsigned char)*letter;
        if (byte < ' ' && (byte < '\a' || byte > '\r') && byte != '\033') return true;
    }
    return false;
}

/* Binary data is never touched: there, a CR before a newline is chance and not a line end. */
static tm_str tidy_line(cli_input *input, tm_str line, bool is_ended) {
    input->is_binary = input->is_binary || has_control_byte(line);
    if (input->is_binary) return line;
    if (input->number == 1 && config_starts_with(line, "\xef\xbb\xbf"))
        line = (tm_str){line.data + 3, line.size - 3};
    if (is_ended && line.size > 0 && line.data[line.size - 1] == '\r') line.size--;
    return line;
}

cli_input_step cli_input_next(cli_input *input, tm_str *record) {
    bool by_line = input->delimiter.data == NULL;
    tm_str delimiter = by_line ? tm_str_of("\n") : input->delimiter;
    tm_str rest = {(const char *)input->buffer.data + input->start,
                   input->buffer.size - input->start};
    if (by_line && input->number == 0 && is_utf16(rest)) return CLI_INPUT_UTF16;

    size_t from = input->searched - tm_min_size(input->searched, delimiter.size);
    const char *end = delimiter.size == 0 ? NULL
                                          : memmem(rest.data + from, rest.size - from,
                                                   delimiter.data, delimiter.size);
    if (end == NULL && !input->at_end) {
        input->searched = rest.size;
        if (rest.size <= input->record_bytes_max + delimiter.size + LINE_EXTRA_BYTES)
            return CLI_INPUT_EMPTY;
        input->number++;
        return CLI_INPUT_TOO_LONG;
    }
    bool is_empty_whole = delimiter.size == 0 && input->number == 0;
    if (rest.size == 0 && !is_empty_whole) return CLI_INPUT_END;

    *record = (tm_str){rest.data, end != NULL ? (size_t)(end - rest.data) : rest.size};
    input->start += record->size + (end != NULL ? delimiter.size : 0);
    input->searched = 0;
    input->number++;
    if (by_line) *record = tidy_line(input, *record, end != NULL);
    return record->size > input->record_bytes_max ? CLI_INPUT_TOO_LONG : CLI_INPUT_RECORD;
}
