/* A small allocator to preload, which maps each block. With USABLE_SIZE it can tell their size. */

#include <string.h>
#include <sys/mman.h>

static size_t *header(void *block) { return (size_t *)((char *)block - 4096); }

void *malloc(size_t size) {
    if (size > (size_t)1 << 40) return 0;
    char *start = mmap(0, size + 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) return 0;
    *(size_t *)start = size;
    return start + 4096;
}

void free(void *block) {
    if (block) munmap(header(block), *header(block) + 4096);
}

void *realloc(void *old, size_t size) {
    void *block = malloc(size);
    if (block && old) {
        memcpy(block, old, size < *header(old) ? size : *header(old));
        free(old);
    }
    return block;
}

void *calloc(size_t count, size_t size) { return malloc(count * size); }
void *memalign(size_t align, size_t size) { return malloc(size); }
void *aligned_alloc(size_t align, size_t size) { return malloc(size); }
void *valloc(size_t size) { return malloc(size); }
void *pvalloc(size_t size) { return malloc(size); }
int posix_memalign(void **out, size_t align, size_t size) { return !(*out = malloc(size)); }

#ifdef USABLE_SIZE
size_t malloc_usable_size(void *block) { return block ? (*header(block) + 4095) & ~4095ul : 0; }
#endif
