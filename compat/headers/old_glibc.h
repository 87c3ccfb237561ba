/* Every source includes this first when the C library is older than glibc 2.30. */
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

static inline pid_t gettid(void) { return (pid_t)syscall(SYS_gettid); }
