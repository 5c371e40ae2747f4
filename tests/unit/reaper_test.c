/* Freeing a deleted file in steps harms nobody who still has its bytes. On the real file system. */
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fs.h"
#include "support/test.h"

/* More than one step, and not a whole number of pages. */
enum { FILE_BYTES = (20 << 20) + 12345, SENT_BYTES = 32 << 10, DESCRIPTORS = 8 };

typedef struct {
    char directory[32];
    char *path;
    uint8_t *written, *read;
    tm_fs *fs;
    tm_file *file;
    tm_error err;
    int descriptors_before;
} scene;

static int open_descriptors(void) {
    int count = 0;
    for (int descriptor = 0; descriptor < 256; descriptor++)
        count += fcntl(descriptor, F_GETFD) >= 0;
    return count;
}

static void create(scene *s, const char *path, tm_file **file) {
    assert_int_equal(tm_fs_open(s->fs, path, TM_OPEN_CREATE, file, &s->err), TM_OK);
    assert_int_equal(tm_file_write(*file, 0, (tm_bytes){s->written, FILE_BYTES}, &s->err), TM_OK);
}

static void begin(scene *s) {
    *s = (scene){"reaper_test.XXXXXX", .descriptors_before = open_descriptors()};
    assert_non_null(mkdtemp(s->directory));
    s->path = tm_format("%s/segment", s->directory);
    s->written = tm_alloc(FILE_BYTES, 1);
    s->read = tm_alloc(FILE_BYTES, 1);
    for (size_t i = 0; i < FILE_BYTES; i++) s->written[i] = (uint8_t)(1 + i % 251);
    s->fs = tm_fs_posix_new(DESCRIPTORS);
    create(s, s->path, &s->file);
}

/* Returns once the reaper has let go. `kept` are the test's own descriptors. */
static void await_reaper(const scene *s, int kept) {
    alarm(60);
    while (open_descriptors() > s->descriptors_before + kept) sched_yield();
    alarm(0);
}

static void delete_segment(scene *s, int kept) {
    assert_int_equal(tm_fs_remove(s->fs, s->path, &s->err), TM_OK);
    tm_file_retire(s->file);
    await_reaper(s, kept);
}

static void end(scene *s) {
    assert_int_equal(tm_fs_remove_tree(s->fs, s->directory, &s->err), TM_OK);
    tm_fs_posix_free(s->fs);
    assert_int_equal(open_descriptors(), s->descriptors_before);
    free(s->read);
    free(s->written);
    free(s->path);
}

static void assert_whole(scene *s, int descriptor) {
    assert_int_equal(pread(descriptor, s->read, FILE_BYTES, 0), FILE_BYTES);
    assert_memory_equal(s->read, s->written, FILE_BYTES);
    close(descriptor);
}

TEST(a_fetch_in_flight_loses_nothing) {
    scene s;
    begin(&s);
    assert_int_equal(tm_fs_remove_tree(s.fs, s.directory, &s.err), TM_OK);
    await_reaper(&s, 1);
    assert_int_equal(tm_file_read(s.file, 0, s.read, FILE_BYTES, &s.err), TM_OK);
    assert_memory_equal(s.read, s.written, FILE_BYTES);
    tm_file_unref(s.file);
    await_reaper(&s, 0);
    end(&s);
}

TEST(another_program_that_has_the_file_open_reads_all_of_it) {
    scene s;
    begin(&s);
    int backup = open(s.path, O_RDONLY | O_CLOEXEC);
    delete_segment(&s, 1);
    assert_whole(&s, backup);
    end(&s);
}

TEST(a_hard_link_keeps_all_of_it) {
    scene s;
    begin(&s);
    char *copy = tm_format("%s/copy", s.directory);
    assert_int_equal(link(s.path, copy), 0);
    delete_segment(&s, 0);
    assert_whole(&s, open(copy, O_RDONLY | O_CLOEXEC));
    free(copy);
    end(&s);
}

/* They lie just past where a cut measured from the file's end would fall. */
TEST(pages_that_a_socket_has_yet_to_send_keep_their_bytes) {
    enum { POSITION = FILE_BYTES - (16 << 20) };
    scene s;
    int ends[2];
    begin(&s);
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
    assert_int_equal(s.file->ops->send(s.file, ends[0], POSITION, SENT_BYTES), SENT_BYTES);
    delete_segment(&s, 2);
    assert_int_equal(recv(ends[1], s.read, SENT_BYTES, MSG_WAITALL), SENT_BYTES);
    assert_memory_equal(s.read, s.written + POSITION, SENT_BYTES);
    close(ends[0]);
    close(ends[1]);
    end(&s);
}

TEST(deleting_more_files_than_it_has_room_for_takes_no_more_descriptors) {
    scene s;
    begin(&s);
    for (int i = 0; i < DESCRIPTORS; i++) {
        tm_fs_count_append(s.fs, 1);
        assert_int_equal(tm_fs_remove(s.fs, s.path, &s.err), TM_OK);
        tm_file_retire(s.file);
        assert_in_range(open_descriptors() - s.descriptors_before, 0, 1);
        create(&s, s.path, &s.file);
    }
    tm_file_unref(s.file);
    end(&s);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fetch_in_flight_loses_nothing),
        cmocka_unit_test(another_program_that_has_the_file_open_reads_all_of_it),
        cmocka_unit_test(a_hard_link_keeps_all_of_it),
        cmocka_unit_test(pages_that_a_socket_has_yet_to_send_keep_their_bytes),
        cmocka_unit_test(deleting_more_files_than_it_has_room_for_takes_no_more_descriptors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
