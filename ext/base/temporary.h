// Files for what does not fit in memory. They have no name, so they go when they are closed.
#pragma once

#include <stdio.h>

// TMPDIR, or else /var/tmp. /tmp comes last, since it is often in memory.
const char *temporary_folder(void);

// A descriptor or a stream for reading and writing. On failure -1 or NULL, with `errno` set.
int temporary_open(void);
FILE *temporary_open_stream(void);
