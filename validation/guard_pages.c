/* A NumPy allocator that puts a forbidden page just after each array or, with BEFORE, before it. */
#include <Python.h>
#include <numpy/ndarraytypes.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE ((size_t)getpagesize())

/* A mapping is a page that records the size, a spare page, the array's pages, and another spare. */
static size_t rounded(size_t size) { return (size + PAGE - 1) / PAGE * PAGE; }

static size_t *record_of(void *array) { return (size_t *)(((size_t)array / PAGE - 2) * PAGE); }

static void *take(void *context, size_t size) {
    size += size == 0;
    size_t room = rounded(size);
    char *base = mmap(0, room + 3 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    if (base == MAP_FAILED || mprotect(base + (BEFORE ? PAGE : 2 * PAGE + room), PAGE, PROT_NONE))
        return NULL;
    *(size_t *)base = size;
    return base + 2 * PAGE + (BEFORE ? 0 : room - size);
}

static void *take_zeros(void *context, size_t count, size_t size) {
    return take(context, count * size);
}

static void give_back(void *context, void *array, size_t unused) {
    if (array) munmap(record_of(array), rounded(*record_of(array)) + 3 * PAGE);
}

static void *resize(void *context, void *array, size_t size) {
    void *moved = take(context, size);
    if (array && moved) {
        memcpy(moved, array, *record_of(array) < size ? *record_of(array) : size);
        give_back(context, array, 0);
    }
    return moved;
}

static PyDataMem_Handler handler = {"guard pages", 1, {NULL, take, take_zeros, resize, give_back}};

/* For the calling thread. */
void guard(PyObject *table) {
    PyObject *(*set_handler)(PyObject *) = ((void **)PyCapsule_GetPointer(table, NULL))[304];
    set_handler(PyCapsule_New(&handler, "mem_handler", NULL));
}
