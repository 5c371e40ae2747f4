/* Named threads that take no signals, so that the rest are not interrupted at random. */
#pragma once

#include <pthread.h>

#include "base/error.h"

TM_MUST_USE tm_rc tm_thread_start(pthread_t *thread, const char *name, void *(*run)(void *),
                                  void *argument, tm_error *err);
