/* Preloaded into a process, this adds DELAY_US microseconds to each of its syncs. */
#define _GNU_SOURCE
#include <sys/syscall.h>
#include <unistd.h>

int fsync(int file) {
    usleep(DELAY_US);
    return syscall(SYS_fsync, file);
}

int fdatasync(int file) {
    usleep(DELAY_US);
    return syscall(SYS_fdatasync, file);
}
