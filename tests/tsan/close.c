/* libuv closes descriptors by syscall(), which ThreadSanitizer does not watch. It would take the
 * next thread to get the same number for a race with the last. This shows it every close. */
#include <dlfcn.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SYSCALL_ARGUMENTS = 6 };

long syscall(long number, ...) { /* NOLINT(readability-inconsistent-declaration-parameter-name) */
    long given[SYSCALL_ARGUMENTS];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < SYSCALL_ARGUMENTS; i++) given[i] = va_arg(arguments, long);
    va_end(arguments);
    if (number == SYS_close) return close((int)given[0]);

    long (*real)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    return real(number, given[0], given[1], given[2], given[3], given[4], given[5]);
}
