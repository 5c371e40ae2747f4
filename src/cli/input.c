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
    if (input->encoding == CLI_ENCODING_UTF16) iconv_close(input->converter);
    tm_buf_free(&input->unconverted);
    tm_buf_free(&input->buffer);
}

/* Turns the end of the buffer, from `from`, into UTF-8. */
static void convert(cli_input *input, size_t from) {
    tm_buf *buffer = &input->buffer;
    tm_buf *source = &input->unconverted;
    tm_buf_append(source, buffer->data + from, buffer->size - from);
    buffer->size = from;
    char *in = (char *)tm_buf_reserve(source, 0) - source->size;
    size_t room = 2 * source->size;
    char *out = (char *)tm_buf_reserve(buffer, room);
    bool stopped = iconv(input->converter, &in, &source->size, &out, &room) == (size_t)-1;
    input->is_broken = stopped && (errno == EILSEQ || input->at_end);
    buffer->size = (size_t)(out - (char *)buffer->data);
    memmove(source->data, in, source->size);
}

static tm_rc choose_encoding(cli_input *input, tm_error *err) {
    tm_str start = {(const char *)input->buffer.data, input->buffer.size};
    bool by_line = input->delimiter.data == NULL;
    bool may_be_mark = start.size == 0 || (start.size == 1 && (uint8_t)start.data[0] >= 0xfe);
    if (by_line && may_be_mark && !input->at_end) return TM_OK;
    input->encoding = CLI_ENCODING_KEPT;
    if (!by_line ||
        !(config_starts_with(start, "\xff\xfe") || config_starts_with(start, "\xfe\xff")))
        return TM_OK;
    input->converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)input->converter == -1)
        return tm_fail_errno(err, errno, "could not convert %s from UTF-16", input->name);
    input->encoding = CLI_ENCODING_UTF16;
    convert(input, 0);
    return TM_OK;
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
    size_t before = buffer->size;
    ssize_t size = read(input->fd, tm_buf_reserve(buffer, READ_BYTES), READ_BYTES);
    if (size < 0 && errno != EINTR && errno != EAGAIN)
        return tm_fail_errno(err, errno, "could not read %s", input->name);
    if (size > 0) buffer->size += (size_t)size;
    input->at_end = size == 0;
    if (input->encoding == CLI_ENCODING_UTF16) convert(input, before);
    return input->encoding == CLI_ENCODING_UNSEEN ? choose_encoding(input, err) : TM_OK;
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

/* Asked once no newline can end the first line. Elsewhere a lone CR is content, as in the log of a
 * progress bar. */
static bool has_only_cr(tm_str text) {
    return memchr(text.data, '\r', text.size) != NULL && !has_control_byte(text);
}

cli_input_step cli_input_next(cli_input *input, tm_str *record) {
    bool by_line = input->delimiter.data == NULL;
    tm_str delimiter =
        by_line ? tm_str_of(input->ends_lines_with_cr ? "\r" : "\n") : input->delimiter;
    tm_str rest = {(const char *)input->buffer.data + input->start,
                   input->buffer.size - input->start};
    size_t from = input->searched - tm_min_size(input->searched, delimiter.size);
    const char *end = delimiter.size == 0 ? NULL
                                          : memmem(rest.data + from, rest.size - from,
                                                   delimiter.data, delimiter.size);
    if (end == NULL) {
        bool is_too_long = rest.size > input->record_bytes_max + delimiter.size + LINE_EXTRA_BYTES;
        if (by_line && input->number == 0 && (input->at_end || is_too_long) && has_only_cr(rest)) {
            input->ends_lines_with_cr = true;
            input->searched = 0;
            return cli_input_next(input, record);
        }
        if (is_too_long || input->is_broken) {
            input->number++;
            return is_too_long ? CLI_INPUT_TOO_LONG : CLI_INPUT_BROKEN;
        }
        input->searched = rest.size;
        if (!input->at_end) return CLI_INPUT_EMPTY;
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
