/* A plugin that calls back into the program. It is built several times, with another NAME and
 * FRAME_BYTES, so that one return address has different unwind rules from one load to the next. */

#include <stdlib.h>

__attribute__((noinline)) int NAME(void (*callback)(void)) {
    volatile char frame[FRAME_BYTES];
    frame[0] = 7;
    callback();
    return frame[0];
}

int plugin_run(void (*callback)(void)) { return NAME(callback) + 1; }

#ifdef EXIT_STATUS
/* The loader's lock is held here. */
__attribute__((constructor)) static void refuse(void) { exit(EXIT_STATUS); }
#endif
