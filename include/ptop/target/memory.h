/* Reads a target's memory. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* Returns how many bytes were read: fewer than asked where the mapping ends. */
size_t target_memory_read(pid_t tid, uint64_t runtime_addr, void *buffer, size_t size);
