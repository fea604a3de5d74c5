/* A C program that loads the library with memprof inside, uses it from threads that outlive its
 * dlclose, and loads it again. */

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 3, THREADS = 4 };

static size_t (*work)(void);
static pthread_barrier_t step;

static void *use_library(void *sum) {
    pthread_barrier_wait(&step);
    *(size_t *)sum += work();
    pthread_barrier_wait(&step);
    pthread_barrier_wait(&step);
    return NULL;
}

int main(int count, char **arguments) {
    size_t sums[THREADS] = {0}, total = 0;
    pthread_t threads[THREADS];
    pthread_barrier_init(&step, NULL, THREADS + 1);
    for (int round = 0; round < ROUNDS; round++) {
        /* These threads are older than the library, and race to make its first allocation. */
        for (int i = 0; i < THREADS; i++)
            if (pthread_create(&threads[i], NULL, use_library, &sums[i])) abort();
        void *library = dlopen(arguments[count - 1], RTLD_NOW);
        if (!library || !(work = dlsym(library, "library_work"))) {
            fprintf(stderr, "%s\n", dlerror());
            return 1;
        }
        pthread_barrier_wait(&step);
        pthread_barrier_wait(&step);
        if (dlclose(library)) abort();
        pthread_barrier_wait(&step);
        for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    }
    for (int i = 0; i < THREADS; i++) total += sums[i];
    printf("%zu\n", total);
    return 0;
}
